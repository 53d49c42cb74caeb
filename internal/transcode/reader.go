package transcode

import (
	"encoding/json"
	"reflect"
)

// A Reader decodes Values. It keeps a link for each pair of types that it has seen, which is what
// makes it fast. The zero Reader is ready. Only one goroutine may use it at a time.
type Reader struct{ routes []any }

// A route is a link with its two places.
type route[T any] struct {
	link
	to   T
	from reflect.Value
	part *reflect.Value // see Value
}

// Read gives the result and the error of [json.Unmarshal] into a new T, which must not contain itself.
// A field that T lacks is not looked at, so it causes no error. A string that is not UTF-8 is left as it is.
//
// Do not change the result, because r's next Read of a T overwrites it. Copy what you keep, and mind that
//
//   - a map[string]string may be the source's own;
//   - a [Lent] slice is overwritten too, and so is what a field of type Value stands for.
func Read[T any](r *Reader, v Value) (*T, error) {
	if v.source.IsValid() {
		route := routeFor[T](r, v)
		if v.part == nil {
			route.from.Set(v.source)
		}
		if route.run() == nil {
			return &route.to, nil
		}
	}
	target := new(T)
	switch {
	case v.isText:
		return target, json.Unmarshal(v.text, target)
	case v.source.IsValid():
		// Only the json package can word the error, with the path to the field.
		return target, throughJSON(reflect.ValueOf(target).Elem(), v.source)
	}
	return target, nil
}

func routeFor[T any](r *Reader, v Value) *route[T] {
	for _, known := range r.routes {
		if route, ok := known.(*route[T]); ok && route.part == v.part && route.from.Type() == v.source.Type() {
			return route
		}
	}
	added := &route[T]{from: v.source, part: v.part}
	if v.part == nil {
		added.from = reflect.New(v.source.Type()).Elem()
	}
	binderFor(reflect.TypeFor[T](), v.source.Type())(&added.link, reflect.ValueOf(&added.to).Elem(), added.from)
	r.routes = append(r.routes, added)
	return added
}

// throughJSON is the plain version of every link.
func throughJSON(to, from reflect.Value) error {
	to.SetZero()
	text, err := json.Marshal(from.Addr().Interface())
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to.Addr().Interface())
}
