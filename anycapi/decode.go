package anycapi

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/machinepolicy/machinepolicy/internal/transcode"
)

// maxDepth is how deep lists may lie in lists. A slice that contains itself ends here too.
const maxDepth = 32

var errTooDeep = fmt.Errorf("lists or pointers are nested more than %d deep, or one contains itself", maxDepth)

// Decode reads one object, or each object of a list. It takes
//
//   - a typed object or list of any version, even with a blank TypeMeta;
//   - an unstructured object or list, or its map;
//   - JSON as bytes: an object, a List or an array;
//   - an [Object] that it has returned;
//   - a slice of any of these, or a map of objects, which is read in the order of its keys. Nil is skipped.
//
// Every form gives what its JSON would. Typed objects are the fastest, because they are not encoded.
//
// The kinds are Cluster, Machine, MachineSet, MachineDeployment, MachineHealthCheck, Node and
// every provider's control plane. Another kind, an unknown version or a field of the wrong type
// is an error that names the object and the field. So are lists nested more than 32 deep.
func Decode(object any) ([]*Object, error) {
	var objects []*Object
	err := visit(object, func(o *Object, isLent bool) error {
		kept := *o
		if isLent {
			kept.Labels, kept.Annotations = maps.Clone(o.Labels), maps.Clone(o.Annotations)
			kept.conditions, kept.legacy = append([]condition(nil), o.conditions...), append([]condition(nil), o.legacy...)
		}
		objects = append(objects, &kept)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return objects, nil
}

// visit calls f for each object. One that is lent has the maps of its source, and is overwritten after
// the call, with its conditions. That spares a caller who keeps none most of the memory.
func visit(object any, f func(o *Object, isLent bool) error) error {
	r := decoders.Get().(*decoder)
	r.visit = f
	err := r.value(reflect.ValueOf(object), 0)
	r.visit = nil
	decoders.Put(r)
	return err
}

// decoders has those that no call is using. A new one takes as long to prepare as a dozen Machines take to read.
var decoders = sync.Pool{New: func() any { return new(decoder) }}

// A decoder serves one call at a time. No result points into it, and no object depends on the one before.
type decoder struct {
	visit func(o *Object, isLent bool) error

	reader transcode.Reader
	object Object

	// The objects of a list have one type, so these are worked out once.
	goType         reflect.Type
	implied, valid typeMeta
}

func (r *decoder) value(v reflect.Value, depth int) (err error) {
	for hops := 0; hops <= maxDepth && isIndirect(v); hops++ {
		v = v.Elem()
	}
	switch {
	case depth > maxDepth, isIndirect(v):
		return failf("%w", errTooDeep)
	case !v.IsValid():
		return nil
	case isBytes(v.Type()):
		return r.document(transcode.JSON(v.Bytes()), typeMeta{}, depth)
	case v.Kind() == reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = r.value(v.Index(i), depth+1)
		}
		return err
	case v.Kind() == reflect.Map && holdsObjects(v.Type().Elem()):
		return r.entries(v, depth)
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		return failf("a value of type %v is not an object; pass JSON as a []byte", v.Type())
	}

	// Unstructured objects marshal themselves only through a pointer.
	if !v.CanAddr() {
		copied := reflect.New(v.Type()).Elem()
		copied.Set(v)
		v = copied
	}
	pointer := v.Addr().Interface()
	if o, ok := pointer.(*Object); ok {
		if !o.isDecoded {
			return o.fail(errors.New("the Object did not come from Decode"))
		}
		return r.visit(o, false)
	}
	if v.Type() != r.goType {
		r.goType, r.implied = v.Type(), impliedBy(v.Type())
	}
	return r.document(transcode.Of(pointer), r.implied, depth)
}

func (r *decoder) entries(v reflect.Value, depth int) (err error) {
	type entry struct {
		key   string
		value reflect.Value
	}
	entries := make([]entry, 0, v.Len())
	key := reflect.New(v.Type().Key()).Elem()
	for each := v.MapRange(); each.Next(); {
		if key.SetIterKey(each); key.Kind() == reflect.String {
			entries = append(entries, entry{key.String(), each.Value()})
		} else {
			entries = append(entries, entry{fmt.Sprint(key), each.Value()})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	for i := 0; i < len(entries) && err == nil; i++ {
		err = r.value(entries[i].value, depth+1)
	}
	return err
}

// holdsObjects tells a map of objects from an unstructured object, by the type of its values.
func holdsObjects(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Interface:
		return t.NumMethod() > 0
	case reflect.Pointer, reflect.Struct, reflect.Map, reflect.Slice:
		return !isBytes(t)
	}
	return false
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

func isIndirect(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface
}
