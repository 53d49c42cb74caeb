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
	omitEmpty, omitZero bool
}

func eachField(to, from reflect.Type) copier {
	type pair struct {
		to, from field
		copy     copier
	}
	targets, plainTargets := fieldsOf(to)
	sources, plainSources := fieldsOf(from)
	if !plainTargets || !plainSources {
		return throughJSON
	}
	var pairs []pair
	for _, target := range targets {
		for _, source := range sources {
			if !strings.EqualFold(target.name, source.name) {
				continue
			}
			if slices.ContainsFunc(pairs, func(p pair) bool { return strings.EqualFold(p.to.name, target.name) }) {
				return throughJSON // which of two fields wins is for the json package to say
			}
			pairs = append(pairs, pair{target, source, newCopier(target.Type, source.Type)})
		}
	}
	return func(to, from reflect.Value) (err error) {
		for i := 0; i < len(pairs) && err == nil; i++ {
			p := &pairs[i]
			if value := from.FieldByIndex(p.from.Index); !p.from.omits(value) {
				err = p.copy(to.FieldByIndex(p.to.Index), value)
			}
		}
		return err
	}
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
			fields = append(fields, field{f, cmp.Or(name, f.Name), slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")})
		}
	}
	return fields, true
}

func (f *field) omits(v reflect.Value) bool {
	return f.omitEmpty && isEmpty(v) || f.omitZero && isZero(v)
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Struct:
		return false
	case reflect.Array, reflect.Map, reflect.Slice:
		return v.Len() == 0
	}
	return v.IsZero()
}

func isZero(v reflect.Value) bool {
	if v.IsZero() {
		return true
	}
	own, ok := withMethods(v).(interface{ IsZero() bool })
	return ok && own.IsZero()
}
