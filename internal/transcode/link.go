package transcode

import (
	"reflect"
	"time"
)

// A link copies from one fixed place to another, as JSON would. It overwrites all that its last run wrote.
//
// Reflection finds the fields once. A string is then copied through two pointers, with no call.
type link struct {
	strings []wire[string, string]
	times   []wire[Time, time.Time]
	steps   []func() error // for all else
}

type wire[To, From any] struct {
	to   *To
	from *From
}

func (l *link) add(step func() error) { l.steps = append(l.steps, step) }

func (l *link) run() error {
	for _, w := range l.strings {
		*w.to = *w.from
	}
	for _, w := range l.times {
		if err := w.to.setSeconds(w.from.Unix()); err != nil {
			return err
		}
	}
	for _, step := range l.steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// first returns the part for the first n items, of a link that has total items of one type.
func (l *link) first(n, total int) link {
	return link{l.strings[:len(l.strings)/total*n], l.times[:len(l.times)/total*n], l.steps[:len(l.steps)/total*n]}
}

// address returns a pointer to v, whose type is T or is defined as T.
func address[T any](v reflect.Value) *T {
	if p, ok := v.Addr().Interface().(*T); ok {
		return p
	}
	return v.Addr().Convert(reflect.TypeFor[*T]()).Interface().(*T)
}
