package transcode

import (
	"encoding/json"
	"reflect"
	"time"
)

// A Time is a time in RFC 3339, or null.
type Time time.Time

// UnmarshalJSON fails as the json package does, so that it adds the name of the field.
func (t *Time) UnmarshalJSON(text []byte) error {
	if (*time.Time)(t).UnmarshalJSON(text) != nil {
		return &json.UnmarshalTypeError{Value: "not an RFC 3339 time"}
	}
	return nil
}

// isKubernetesTime knows metav1.Time by its shape, since this module cannot import it.
func isKubernetesTime(t reflect.Type) bool {
	return t.Name() == "Time" && has[interface{ OpenAPISchemaFormat() string }](t) &&
		t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Anonymous && t.Field(0).Type == reflect.TypeFor[time.Time]()
}

// wholeSeconds is what printing and parsing a metav1.Time comes to. They would double the time to read a Machine.
func wholeSeconds(to, from reflect.Value) error {
	seconds := from.Addr().Interface().(interface{ Unix() int64 }).Unix()
	if seconds < startOfYear1 || seconds >= startOfYear10000 {
		return throughJSON(to, from)
	}
	*to.Addr().Interface().(*Time) = Time(time.Unix(seconds, 0).UTC())
	return nil
}

// RFC 3339 has years of four digits.
const startOfYear1, startOfYear10000 = -62135596800, 253402300800
