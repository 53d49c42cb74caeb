package transcode

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"sync"
)

// A copier fills a zero value from an addressable one of another type, as JSON would.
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
		return fromPointer(to, newCopier(to, from.Elem()))
	case to == reflect.TypeFor[Time]() && isKubernetesTime(from):
		return wholeSeconds
	case isSpecial(from), has[json.Unmarshaler](to), has[encoding.TextUnmarshaler](to):
		return throughJSON
	case kind == reflect.Int32 && to == reflect.TypeFor[*int32]():
		return toPointer
	case kind != to.Kind():
		return throughJSON
	case kind == reflect.String, kind == reflect.Bool, kind == reflect.Int32:
		return converted
	case from == to && from == reflect.TypeFor[map[string]string]():
		return stringMap
	case kind == reflect.Slice && from.Elem().Kind() != reflect.Uint8:
		return eachItem(newCopier(to.Elem(), from.Elem()))
	case kind == reflect.Struct:
		return eachField(to, from)
	}
	return throughJSON
}

// isSpecial reports whether t's JSON may differ from that of its kind.
func isSpecial(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[encoding.TextMarshaler](t) || t == reflect.TypeFor[json.Number]()
}

// has reports whether t, or a pointer to it, has the methods of I.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func putOff(to, from reflect.Value) error {
	*to.Addr().Interface().(*Value) = Value{source: from}
	return nil
}

func fromPointer(target reflect.Type, copyValue copier) copier {
	readsNull := has[json.Unmarshaler](target)
	return func(to, from reflect.Value) error {
		switch {
		case !from.IsNil():
			return copyValue(to, from.Elem())
		case readsNull:
			return throughJSON(to, from)
		}
		return nil
	}
}

func converted(to, from reflect.Value) error {
	to.Set(from.Convert(to.Type()))
	return nil
}

func toPointer(to, from reflect.Value) error {
	to.Set(reflect.New(to.Type().Elem()))
	return converted(to.Elem(), from)
}

func stringMap(to, from reflect.Value) error {
	to.Set(reflect.ValueOf(maps.Clone(from.Interface().(map[string]string))))
	return nil
}

func eachItem(copyItem copier) copier {
	return func(to, from reflect.Value) (err error) {
		if from.Len() == 0 && !from.IsNil() {
			to.Set(reflect.MakeSlice(to.Type(), 0, 0))
		}
		to.Grow(from.Len())
		to.SetLen(from.Len())
		for i := 0; i < from.Len() && err == nil; i++ {
			err = copyItem(to.Index(i), from.Index(i))
		}
		return err
	}
}
