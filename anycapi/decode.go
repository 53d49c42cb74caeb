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

// maxDepth is how deep lists may lie in lists. A slice that contains itself ends here too.
const maxDepth = 32

var errTooDeep = fmt.Errorf("lists or pointers are nested more than %d deep, or one contains itself", maxDepth)

// Decode reads one object, or each object of a list. It takes
//
//   - a typed object or list of any version, even with a blank TypeMeta;
//   - an unstructured object or list, or its map;
//   - JSON as bytes: an object, a List or an array;
//   - an [Object] that it has returned;
//   - a slice of any of these. Nil is skipped.
//
// Every form gives what its JSON would. Typed objects are the fastest, because they are not encoded.
//
// The kinds are Cluster, Machine, MachineSet, MachineDeployment, MachineHealthCheck, Node and
// every provider's control plane. Another kind, an unknown version or a field of the wrong type
// is an error that names the object and the field. So are lists nested more than 32 deep.
func Decode(object any) ([]*Object, error) {
	var r decoder
	if err := r.value(reflect.ValueOf(object), 0); err != nil {
		return nil, err
	}
	return r.objects, nil
}

// A decoder gathers objects. They share one buffer for their status, which spares a third of the memory.
type decoder struct {
	objects []*Object
	status  commonStatus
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
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return r.document(transcode.JSON(v.Bytes()), typeMeta{}, depth)
	case v.Kind() == reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = r.value(v.Index(i), depth+1)
		}
		return err
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		return failf("a value of type %v is not an object; pass JSON as a []byte", v.Type())
	}

	// Unstructured objects marshal themselves only through a pointer.
	if !v.CanAddr() {
		copied := reflect.New(v.Type()).Elem()
		copied.Set(v)
		v = copied
	}
	if o, ok := v.Addr().Interface().(*Object); ok {
		if !o.isDecoded {
			return o.fail(errors.New("the Object did not come from Decode"))
		}
		copied := *o
		r.objects = append(r.objects, &copied)
		return nil
	}
	return r.document(transcode.Of(v.Addr().Interface()), impliedBy(v.Type()), depth)
}

func isIndirect(v reflect.Value) bool {
	return v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface
}

// A document is any object or list, with the parts that depend on its kind left unread.
type document struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metadata          `json:"metadata"`
	Spec       transcode.Value   `json:"spec"`
	Status     transcode.Value   `json:"status"`
	Items      []transcode.Value `json:"items"`
}

// read takes an array for a List. After an error, d still names the object if that can be done.
func (d *document) read(source transcode.Value) error {
	err := source.Decode(d)
	if err == nil {
		return nil
	}
	if gotJSON("array", err) {
		d.Kind = "List"
		return source.Decode(&d.Items)
	}
	// A bad time ends the decoding, perhaps before the name.
	var named struct {
		Kind     string
		Metadata struct{ Name, Namespace string }
	}
	_ = source.Decode(&named) // whatever can be read will do
	d.Kind, d.Metadata.Name, d.Metadata.Namespace = named.Kind, named.Metadata.Name, named.Metadata.Namespace
	return err
}

func (r *decoder) document(source transcode.Value, t typeMeta, depth int) (err error) {
	if depth > maxDepth {
		return failf("%w", errTooDeep)
	}
	var d document
	err = d.read(source)
	t = t.asStated(d.APIVersion, d.Kind)
	o := d.Metadata.object(cmp.Or(t.kind, "an object"))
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
		for i := 0; i < len(d.Items) && err == nil; i++ {
			err = r.document(d.Items[i], t, depth+1)
		}
		return err
	}
	if err := cmp.Or(t.validate(), o.fill(&d, t, r.status.emptied())); err != nil {
		return o.fail(err)
	}
	r.objects = append(r.objects, o)
	return nil
}

// decodePart reads an object's spec or status into each of the targets.
func decodePart(name string, part transcode.Value, targets ...any) error {
	for _, target := range targets {
		if err := part.Decode(target); err != nil {
			return inField(name, err)
		}
	}
	return nil
}

// gotJSON reports whether err says that the value as a whole is of this JSON type, and should not be.
func gotJSON(jsonType string, err error) bool {
	var wrongType *json.UnmarshalTypeError
	return errors.As(err, &wrongType) && wrongType.Field == "" && wrongType.Value == jsonType
}

// inField restates a JSON error in the object's terms, not those of this package's structs.
func inField(prefix string, err error) error {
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
