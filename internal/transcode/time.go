package transcode

import (
	"encoding/json"
	"errors"
	"reflect"
	"time"
)

// A Time is a time in RFC 3339, or null.
type Time struct{ time.Time }

// UnmarshalJSON fails as the json package does, so that it adds the name of the field.
func (t *Time) UnmarshalJSON(text []byte) error {
	if t.Time.UnmarshalJSON(text) != nil {
		return &json.UnmarshalTypeError{Value: "not an RFC 3339 time"}
	}
	return nil
}

// isKubernetesTime knows metav1.Time by its shape, since this module cannot import it.
func isKubernetesTime(t reflect.Type) bool {
	return t.Name() == "Time" && has[interface{ OpenAPISchemaFormat() string }](t) &&
		t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Anonymous && t.Field(0).Type == reflect.TypeFor[time.Time]()
}

// wholeSeconds is what printing and parsing a metav1.Time comes to. They would take longer than the rest of a Machine.
func wholeSeconds(l *link, to, from reflect.Value) {
	l.times = append(l.times, wire[Time, time.Time]{address[Time](to), address[time.Time](from.Field(0))})
}

func (t *Time) setSeconds(unix int64) error {
	if unix < startOfYear1 || unix >= startOfYear10000 {
		return errYear
	}
	t.Time = time.Unix(unix, 0).UTC()
	return nil
}

var errYear = errors.New("the year is out of range")

// RFC 3339 has years of four digits.
const startOfYear1, startOfYear10000 = -62135596800, 253402300800
