package transcode

import (
	"encoding"
	"encoding/json"
	"reflect"
	"sync"
)

// A binder adds to a link what it takes to fill one addressable value from another.
type binder func(l *link, to, from reflect.Value)

// binders has one entry for each pair of types. No entry ever changes.
var binders sync.Map

func binderFor(to, from reflect.Type) binder {
	pair := [2]reflect.Type{to, from}
	bind, ok := binders.Load(pair)
	if !ok {
		bind, _ = binders.LoadOrStore(pair, newBinder(to, from))
	}
	return bind.(binder)
}

// newBinder takes a short cut only where the two types have the same plain shape.
func newBinder(to, from reflect.Type) binder {
	switch kind := from.Kind(); {
	case to == reflect.TypeFor[Value]():
		return putOff
	case kind == reflect.Pointer && from.Name() == "":
		return fromPointer(to, newBinder(to, from.Elem()))
	case to == reflect.TypeFor[Time]() && isKubernetesTime(from):
		return wholeSeconds
	case isSpecial(from), has[json.Unmarshaler](to), has[encoding.TextUnmarshaler](to):
		return plain
	case kind == reflect.Int32 && to == reflect.TypeFor[*int32]():
		return toPointer
	case kind != to.Kind():
		return plain
	case kind == reflect.String:
		return text
	case kind == reflect.Bool:
		return assign[bool]
	case kind == reflect.Int32:
		return assign[int32]
	case from == to && from == reflect.TypeFor[map[string]string]():
		return assign[map[string]string]
	case kind == reflect.Slice && from.Elem().Kind() == reflect.Uint8:
		return plain
	case to == reflect.TypeFor[[]Value]():
		return putOffEach
	case kind == reflect.Slice:
		return eachItem(newBinder(to.Elem(), from.Elem()), has[interface{ isLent() }](to))
	case kind == reflect.Struct:
		return eachField(to, from)
	}
	return plain
}

// isSpecial reports whether t's JSON may differ from that of its kind.
func isSpecial(t reflect.Type) bool {
	return has[json.Marshaler](t) || has[encoding.TextMarshaler](t) || t == reflect.TypeFor[json.Number]()
}

// has reports whether t, or a pointer to it, has the methods of I.
func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func plain(l *link, to, from reflect.Value) {
	l.add(func() error { return throughJSON(to, from) })
}

func text(l *link, to, from reflect.Value) {
	l.strings = append(l.strings, wire[string, string]{address[string](to), address[string](from)})
}

func assign[T any](l *link, to, from reflect.Value) {
	target, source := address[T](to), address[T](from)
	l.add(func() error { *target = *source; return nil })
}

func toPointer(l *link, to, from reflect.Value) {
	target, source := address[*int32](to), address[int32](from)
	l.add(func() error { n := *source; *target = &n; return nil })
}

func putOff(l *link, to, from reflect.Value) {
	target, part := address[Value](to), Value{source: from, part: &from}
	l.add(func() error { *target = part; return nil })
}

// putOffEach points to the items themselves, so they outlast the next run.
func putOffEach(l *link, to, from reflect.Value) {
	target := address[[]Value](to)
	l.add(func() error {
		if *target = nil; !from.IsNil() {
			*target = make([]Value, from.Len())
		}
		for i := range *target {
			(*target)[i].source = from.Index(i)
		}
		return nil
	})
}

// fromPointer copies what the pointer points to into a fixed place.
func fromPointer(target reflect.Type, bind binder) binder {
	readsNull := has[json.Unmarshaler](target) && target != reflect.TypeFor[Time]()
	return func(l *link, to, from reflect.Value) {
		var place reflect.Value
		var inner link
		l.add(func() error {
			switch {
			case from.IsNil() && readsNull:
				return throughJSON(to, from)
			case from.IsNil():
				to.SetZero()
				return nil
			case !place.IsValid():
				place = reflect.New(from.Type().Elem()).Elem()
				bind(&inner, to, place)
			}
			place.Set(from.Elem())
			return inner.run()
		})
	}
}

// eachItem copies a slice into a fixed one, and takes a larger one when it must.
func eachItem(bind binder, isLent bool) binder {
	return func(l *link, to, from reflect.Value) {
		var targets, sources reflect.Value
		var items link
		room := 0
		l.add(func() error {
			n := from.Len()
			if n == 0 {
				if to.SetZero(); !from.IsNil() {
					to.Set(reflect.MakeSlice(to.Type(), 0, 0))
				}
				return nil
			}
			if n > room {
				room, items = max(n, room+room/2), link{}
				targets, sources = reflect.MakeSlice(to.Type(), room, room), reflect.MakeSlice(from.Type(), room, room)
				for i := range room {
					bind(&items, targets.Index(i), sources.Index(i))
				}
			}
			reflect.Copy(sources, from)
			used := items.first(n, room)
			err := used.run()
			if isLent {
				to.Set(targets)
				to.SetLen(n)
			} else {
				to.Set(reflect.MakeSlice(to.Type(), n, n))
				reflect.Copy(to, targets)
			}
			return err
		})
	}
}
