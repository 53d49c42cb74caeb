// Package transcode reads a Go value as if it had gone through JSON, without making the JSON.
//
// A Kubernetes object has many fields, and a plan needs few. Copying only those, by their JSON
// names, takes a small part of the time that encoding the object would.
package transcode

import (
	"bytes"
	"reflect"
)

// A Value is JSON, or a Go value that stands for its JSON. The zero Value is null.
//
// As the type of a field, it puts off the reading of that field, as [encoding/json.RawMessage] does.
type Value struct {
	text   []byte
	isText bool
	source reflect.Value

	// part names a source that is a part of a fixed place. A link can then read it where it is.
	part *reflect.Value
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

// A Lent is a slice that a [Reader] fills again, and does not allocate each time.
type Lent[T any] []T

func (Lent[T]) isLent() {}
