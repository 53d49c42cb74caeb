// Package transcode reads a Go value as if it had gone through JSON, without making the JSON.
//
// A Kubernetes object has many fields, and a plan needs few. Copying only those, by their JSON
// names, takes a small part of the time that encoding the object would.
package transcode

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// A Value is JSON, or a Go value that stands for its JSON. The zero Value is null.
//
// As the type of a field, it puts off the reading of that field, as [json.RawMessage] does.
type Value struct {
	text   []byte
	isText bool
	source reflect.Value
}

// JSON returns the Value that has the text.
func JSON(text []byte) Value { return Value{text: text, isText: true} }

// Of returns the Value that stands for the JSON of what pointer points to.
func Of(pointer any) Value { return Value{source: reflect.ValueOf(pointer).Elem()} }

// UnmarshalJSON keeps a copy of the text.
func (v *Value) UnmarshalJSON(text []byte) error {
	*v = JSON(bytes.Clone(text))
	return nil
}

// Decode gives the result and the error of [json.Unmarshal]. The target's type must not contain itself.
// Its value must be zero, except that a slice may have spare room, full of zeros. It then shares no
// map or slice with the source, except through a Value.
//
// There are two differences. A field that the target lacks is not looked at, so it causes no
// error. And a string that is not UTF-8 is left as it is.
func (v Value) Decode(target any) error {
	switch to := reflect.ValueOf(target).Elem(); {
	case v.isText:
		return json.Unmarshal(v.text, target)
	case !v.source.IsValid(), copierFor(to.Type(), v.source.Type())(to, v.source) == nil:
		return nil
	default:
		// Only the json package can word the error, with the path to the field.
		to.SetZero()
		return throughJSON(to, v.source)
	}
}

// throughJSON is the plain version of every copier.
func throughJSON(to, from reflect.Value) error {
	text, err := json.Marshal(from.Addr().Interface())
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to.Addr().Interface())
}
