package transcode

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// A field is a member of a struct's JSON.
type field struct {
	reflect.StructField // its Index starts at the outermost struct
	name                string
	options             []string
}

// A pair is two fields of the same name.
type pair struct {
	name     string
	to, from []int
	bind     binder
}

func eachField(to, from reflect.Type) binder {
	pairs, ok := pairsOf(to, from)
	if !ok {
		return plain
	}
	return func(l *link, to, from reflect.Value) {
		for _, p := range pairs {
			p.bind(l, to.FieldByIndex(p.to), from.FieldByIndex(p.from))
		}
	}
}

func pairsOf(to, from reflect.Type) (pairs []pair, ok bool) {
	targets, plainTargets := fieldsOf(to)
	sources, plainSources := fieldsOf(from)
	for _, target := range targets {
		for _, source := range sources {
			if !strings.EqualFold(target.name, source.name) {
				continue
			}
			if slices.ContainsFunc(pairs, func(p pair) bool { return strings.EqualFold(p.name, target.name) }) {
				return nil, false // which of two fields wins is for the json package to say
			}
			pairs = append(pairs, pair{target.name, target.Index, source.Index, source.unlessOmitted(target.Type, newBinder(target.Type, source.Type))})
		}
	}
	return pairs, plainTargets && plainSources
}

// fieldsOf includes the fields of embedded structs. A struct is not plain if it needs a rarer rule of the json package.
func fieldsOf(t reflect.Type) (fields []field, isPlain bool) {
	for i := range t.NumField() {
		f := t.Field(i)
		tag := f.Tag.Get("json")
		words := strings.Split(tag, ",")
		name, options := words[0], words[1:]
		switch {
		case tag == "-", !f.IsExported() && !f.Anonymous:
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct:
			inner, isPlain := fieldsOf(f.Type)
			if !isPlain {
				return nil, false
			}
			for _, promoted := range inner {
				promoted.Index = append([]int{i}, promoted.Index...)
				fields = append(fields, promoted)
			}
		case f.Anonymous && name == "", !f.IsExported(), slices.Contains(options, "string"):
			return nil, false
		default:
			fields = append(fields, field{f, cmp.Or(name, f.Name), options})
		}
	}
	return fields, true
}

func (f *field) unlessOmitted(target reflect.Type, bind binder) binder {
	omitEmpty, omitZero := slices.Contains(f.options, "omitempty"), slices.Contains(f.options, "omitzero")
	omitEmpty = omitEmpty && f.Type.Kind() != reflect.Struct // which is never empty
	if !omitEmpty && !omitZero || staysZero(target, f.Type) {
		return bind
	}
	hasOwnZero := has[zeroer](f.Type) || f.Type.Implements(reflect.TypeFor[zeroer]())
	return func(l *link, to, from reflect.Value) {
		var inner link
		bind(&inner, to, from)
		isZero, isFilled := zeroTest(from, hasOwnZero), false
		l.add(func() error {
			wasFilled := isFilled
			if isFilled = (!omitEmpty || !isEmpty(from)) && (!omitZero || !isZero()); isFilled {
				return inner.run()
			}
			if wasFilled {
				to.SetZero()
			}
			return nil
		})
	}
}

// staysZero reports whether a value that may be omitted gives zero in any case. Most fields then need no test.
func staysZero(to, from reflect.Type) bool {
	if to == reflect.TypeFor[Time]() {
		return isKubernetesTime(from)
	}
	isScalar := to == reflect.TypeFor[string]() || to == reflect.TypeFor[bool]() || to == reflect.TypeFor[int32]()
	return isScalar && to.Kind() == from.Kind() && !isSpecial(from) && !has[zeroer](from)
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Array, reflect.Map, reflect.Slice:
		return v.Len() == 0
	}
	return v.IsZero()
}

// zeroTest first tries the field of a struct that was set last time. That spares a walk through the empty ones.
func zeroTest(v reflect.Value, hasOwnZero bool) func() bool {
	if hasOwnZero {
		return func() bool { return saysZero(v) }
	}
	if v.Kind() != reflect.Struct {
		return v.IsZero
	}
	var likely reflect.Value
	return func() bool {
		if likely.IsValid() && !likely.IsZero() {
			return false
		}
		for i := range v.NumField() {
			if likely = v.Field(i); !likely.IsZero() {
				return false
			}
		}
		return true
	}
}

type zeroer interface{ IsZero() bool }

func saysZero(v reflect.Value) bool {
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		return v.IsNil() || v.Interface().(zeroer).IsZero()
	}
	return v.Addr().Interface().(zeroer).IsZero()
}
