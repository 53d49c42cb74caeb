package transcode

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"sync"
)

// A copier fills a zero value from one of another type, as JSON would.
type copier func(to, from reflect.Value) error

// copiers has one entry for each pair of types. No entry ever changes.
var copiers sync.Map

func copierFor(to, from reflect.Type) copier {
	pair := [2]reflect.Type{to, from}
	c, ok := copiers.Load(pair)
	if !ok {
		c, _ = copiers.LoadOrStore(pair, newCopier(to, from))
	}
	return c.(copier)
}

// newCopier takes a short cut only where the two types have the same plain shape.
func newCopier(to, from reflect.Type) copier {
	switch kind := from.Kind(); {
	case to == reflect.TypeFor[Value]():
		return putOff
	case kind == reflect.Pointer && from.Name() == "":
		return fromPointer(newCopier(to, from.Elem()))
	case has[json.Marshaler](from) && has[json.Unmarshaler](to):
		return betweenMethods
	case has[json.Marshaler](from), has[encoding.TextMarshaler](from), from == reflect.TypeFor[json.Number](),
		has[json.Unmarshaler](to), has[encoding.TextUnmarshaler](to), kind != to.Kind():
		return throughJSON
	case kind == reflect.String, kind == reflect.Bool:
		return scalar
	case from == to && from == reflect.TypeFor[map[string]string]():
		return stringMap
	case kind == reflect.Slice && from.Elem().Kind() != reflect.Uint8:
		return eachItem(newCopier(to.Elem(), from.Elem()))
	case kind == reflect.Struct:
		return eachField(to, from)
	}
	return throughJSON
}

// has reports whether t, or a pointer to it, has the methods of I.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func putOff(to, from reflect.Value) error {
	*to.Addr().Interface().(*Value) = Value{source: from}
	return nil
}

func fromPointer(copyTarget copier) copier {
	return func(to, from reflect.Value) error {
		switch {
		case !from.IsNil():
			return copyTarget(to, from.Elem())
		case has[json.Unmarshaler](to.Type()):
			return throughJSON(to, from) // it may make something of null
		}
		return nil
	}
}

// betweenMethods spares a timestamp the json package's two passes over its text.
func betweenMethods(to, from reflect.Value) error {
	marshaler, ok := withMethods(from).(json.Marshaler)
	if !ok {
		return throughJSON(to, from)
	}
	text, err := marshaler.MarshalJSON()
	if err != nil {
		return err
	}
	return to.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(text)
}

func scalar(to, from reflect.Value) error {
	if from.Kind() == reflect.Bool {
		to.SetBool(from.Bool())
	} else {
		to.SetString(from.String())
	}
	return nil
}

func stringMap(to, from reflect.Value) error {
	to.Set(reflect.ValueOf(maps.Clone(from.Interface().(map[string]string))))
	return nil
}

func eachItem(copyItem copier) copier {
	return func(to, from reflect.Value) (err error) {
		if !from.IsNil() {
			to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		}
		for i := 0; i < from.Len() && err == nil; i++ {
			err = copyItem(to.Index(i), from.Index(i))
		}
		return err
	}
}
