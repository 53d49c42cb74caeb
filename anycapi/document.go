package anycapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/machinepolicy/machinepolicy/internal/transcode"
)

// A document is any object or list, with the parts that depend on its kind left unread.
type document struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metadata          `json:"metadata"`
	Spec       transcode.Value   `json:"spec"`
	Status     transcode.Value   `json:"status"`
	Items      []transcode.Value `json:"items"`
}

// read takes an array for a List. After an error, the document still names the object if that can be done.
func (r *decoder) read(source transcode.Value) (*document, error) {
	d, err := transcode.Read[document](&r.reader, source)
	if err == nil {
		return d, nil
	}
	if gotJSON("array", err) {
		items, err := transcode.Read[[]transcode.Value](&r.reader, source)
		return &document{Kind: "List", Items: *items}, err
	}
	// A bad time ends the decoding, perhaps before the name.
	named, _ := transcode.Read[struct {
		Kind     string
		Metadata struct{ Name, Namespace string }
	}](&r.reader, source) // whatever can be read will do
	return &document{APIVersion: d.APIVersion, Kind: named.Kind, Metadata: metadata{Name: named.Metadata.Name, Namespace: named.Metadata.Namespace}}, err
}

func (r *decoder) document(source transcode.Value, t typeMeta, depth int) error {
	if depth > maxDepth {
		return failf("%w", errTooDeep)
	}
	d, err := r.read(source)
	t = t.asStated(d.APIVersion, d.Kind)
	o := &r.object
	o.reset(cmp.Or(t.kind, "an object"), &d.Metadata)
	if err != nil {
		if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
			return failf("the input is not JSON, at byte %d: %w", syntax.Offset, err)
		}
		return o.fail(inField("", err))
	}

	if itemKind, isList := strings.CutSuffix(t.kind, "List"); isList {
		if t.kind = itemKind; itemKind == "" {
			t = typeMeta{}
		}
		for _, item := range d.Items {
			if err := r.document(item, t, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	if t != r.valid || t.kind == "" {
		if err := t.validate(); err != nil {
			return o.fail(err)
		}
		r.valid = t
	}
	if err := r.fill(o, d, t); err != nil {
		return o.fail(err)
	}
	return r.visit(o, true)
}

// decodePart reads a part of an object, such as its spec, into the target.
func decodePart[T any](r *decoder, name string, part transcode.Value, target *T) error {
	read, err := transcode.Read[T](&r.reader, part)
	*target = *read
	return inField(name, err)
}

// gotJSON reports whether err says that the value as a whole is of this JSON type, and should not be.
func gotJSON(jsonType string, err error) bool {
	var wrongType *json.UnmarshalTypeError
	return errors.As(err, &wrongType) && wrongType.Field == "" && wrongType.Value == jsonType
}

// inField restates a JSON error in the object's terms, not those of this package's structs.
func inField(prefix string, err error) error {
	if err == nil {
		return nil // before errors.As, which allocates
	}
	var wrongType *json.UnmarshalTypeError
	if !errors.As(err, &wrongType) {
		return err
	}
	field, got := cmp.Or(strings.Trim(prefix+"."+wrongType.Field, "."), "the top level"), wrongType.Value
	if wrongType.Type == nil {
		return fmt.Errorf("%s: %s", field, got)
	}
	return fmt.Errorf("%s: got %s, want %s", field, got, cmp.Or(jsonTypes[wrongType.Type.Kind()], "object"))
}

var jsonTypes = map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "bool", reflect.Int: "integer", reflect.Int32: "integer", reflect.Slice: "array"}
