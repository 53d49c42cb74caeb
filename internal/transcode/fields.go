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
	copy     copier // nil for two plain strings
}

func eachField(to, from reflect.Type) copier {
	pairs, ok := pairsOf(to, from)
	if !ok {
		return throughJSON
	}
	return func(to, from reflect.Value) error {
		for i := range pairs {
			p := &pairs[i]
			// Most fields are strings. Copying them here saves a call each.
			if p.copy == nil {
				if s := at(from, p.from).String(); s != "" {
					at(to, p.to).SetString(s)
				}
			} else if err := p.copy(at(to, p.to), at(from, p.from)); err != nil {
				return err
			}
		}
		return nil
	}
}

// at is FieldByIndex, without its search for pointers.
func at(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		v = v.Field(i)
	}
	return v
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
			p := pair{name: target.name, to: target.Index, from: source.Index}
			if target.Type != reflect.TypeFor[string]() || source.Type.Kind() != reflect.String || isSpecial(source.Type) || has[zeroer](source.Type) {
				p.copy = source.unlessOmitted(newCopier(target.Type, source.Type))
			}
			pairs = append(pairs, p)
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

func (f *field) unlessOmitted(copyValue copier) copier {
	omitEmpty, omitZero := slices.Contains(f.options, "omitempty"), slices.Contains(f.options, "omitzero")
	if !omitEmpty && !omitZero {
		return copyValue
	}
	isZero := reflect.Value.IsZero
	if has[zeroer](f.Type) || f.Type.Implements(reflect.TypeFor[zeroer]()) {
		isZero = saysZero
	}
	return func(to, from reflect.Value) error {
		if omitEmpty && isEmpty(from) || omitZero && isZero(from) {
			return nil
		}
		return copyValue(to, from)
	}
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

type zeroer interface{ IsZero() bool }

func saysZero(v reflect.Value) bool {
	if v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		return v.IsNil() || v.Interface().(zeroer).IsZero()
	}
	return v.Addr().Interface().(zeroer).IsZero()
}
