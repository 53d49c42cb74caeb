package anycapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strings"
)

// Decode reads one object, or each object of a list. It takes
//
//   - a typed object or list of any version, even with a blank TypeMeta;
//   - an unstructured object or list, or its map;
//   - JSON as bytes: an object, a List or an array;
//   - an [Object];
//   - a slice of any of these. Nil is skipped.
//
// The kinds are Cluster, Machine, MachineSet, MachineDeployment, MachineHealthCheck, Node and
// every provider's control plane. Another kind, an unknown version or a field of the wrong type
// is an error that names the object and the field.
func Decode(object any) ([]*Object, error) {
	return decodeValue(nil, reflect.ValueOf(object))
}

func decodeValue(objects []*Object, v reflect.Value) (_ []*Object, err error) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch {
	case !v.IsValid():
		return objects, nil
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return decodeJSON(objects, v.Bytes(), typeMeta{})
	case v.Kind() == reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			objects, err = decodeValue(objects, v.Index(i))
		}
		return objects, err
	case v.Kind() != reflect.Struct && v.Kind() != reflect.Map:
		return nil, failf("a value of type %v is not an object; pass JSON as a []byte", v.Type())
	}

	// Unstructured objects marshal themselves only through a pointer.
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	if o, ok := pointer.Interface().(*Object); ok {
		return append(objects, o), o.validate()
	}
	data, err := json.Marshal(pointer.Interface())
	if err != nil {
		return nil, failf("a %v: %w", v.Type(), err)
	}
	return decodeJSON(objects, data, impliedBy(v.Type()))
}

// A typeMeta is an object's kind and API version. The group is blank if it is not known.
type typeMeta struct{ group, version, kind string }

var versionName = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// impliedBy reads a Go type, since a client leaves TypeMeta blank. By convention the type
// is named after the kind, and its package after the version.
func impliedBy(t reflect.Type) typeMeta {
	if t.Kind() == reflect.Map || strings.HasPrefix(t.Name(), "Unstructured") {
		return typeMeta{}
	}
	return typeMeta{version: versionName.FindString(path.Base(t.PkgPath())), kind: t.Name()}
}

// A document is any object or list, with the parts that depend on its kind left unread.
type document struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metadata          `json:"metadata"`
	Spec       json.RawMessage   `json:"spec"`
	Status     json.RawMessage   `json:"status"`
	Items      []json.RawMessage `json:"items"`
}

// identify reads no more than is needed to name an object. A bad time ends the decoding before its name.
func (d *document) identify(data []byte) {
	var named struct {
		Kind     string
		Metadata struct{ Name, Namespace string }
	}
	_ = json.Unmarshal(data, &named) // whatever can be read will do
	d.Kind, d.Metadata.Name, d.Metadata.Namespace = named.Kind, named.Metadata.Name, named.Metadata.Namespace
}

func decodeJSON(objects []*Object, data []byte, t typeMeta) (_ []*Object, err error) {
	var d document
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		d.Kind, err = "List", json.Unmarshal(data, &d.Items)
	} else {
		err = json.Unmarshal(data, &d)
	}
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		return nil, failf("the input is not JSON, at byte %d: %w", syntax.Offset, err)
	}
	if err != nil {
		d.identify(data)
	}
	if t.kind = cmp.Or(d.Kind, t.kind); d.APIVersion != "" {
		t.group, t.version = path.Dir(d.APIVersion), path.Base(d.APIVersion)
	}
	o := d.Metadata.object(cmp.Or(t.kind, "an object"))
	if err != nil {
		return nil, o.fail(inField("", err))
	}

	if itemKind, isList := strings.CutSuffix(t.kind, "List"); isList {
		if t.kind = itemKind; itemKind == "" {
			t = typeMeta{}
		}
		for i := 0; i < len(d.Items) && err == nil; i++ {
			objects, err = decodeJSON(objects, d.Items[i], t)
		}
		return objects, err
	}
	if err := cmp.Or(t.validate(), o.fill(d, t)); err != nil {
		return nil, o.fail(err)
	}
	return append(objects, o), o.validate()
}

// coreGroup is what path.Dir makes of the apiVersion "v1".
const coreGroup = "."

func (t typeMeta) isControlPlane() bool {
	return strings.HasSuffix(t.kind, kindControlPlane) || t.group == "controlplane.cluster.x-k8s.io" && !strings.HasSuffix(t.kind, "Template")
}

func (t typeMeta) validate() error {
	group, known := "cluster.x-k8s.io", t.version == "v1beta1" || t.version == "v1beta2"
	switch _, isPreset := providers[t.kind]; {
	case t.kind == "":
		return errors.New("kind: not set")
	case t.kind == kindNode:
		group, known = coreGroup, t.version == "v1"
	case isPreset:
		group = "controlplane.cluster.x-k8s.io"
	case t.isControlPlane():
		return nil // the contract's fields are the same in every version
	case t.kind != kindCluster && t.kind != kindMachine && t.kind != kindSet && t.kind != kindDeployment && t.kind != kindHealthCheck:
		return errors.New("kind: not a Cluster, a control plane, a Machine, its set, deployment or health check, or a Node")
	}
	if t.group != "" && t.group != group || t.version != "" && !known {
		return fmt.Errorf("apiVersion %q is not supported", path.Join(t.group, t.version))
	}
	return nil
}

// validate also covers the objects that callers fill in.
func (o *Object) validate() error {
	if o.Kind != kindMachine && o.Kind != kindNode && o.cluster == nil && o.controlPlane == nil && o.pool == nil && o.check == nil {
		return o.fail(errors.New("Kind: only a Machine or a Node can be filled in by hand"))
	}
	return nil
}

// decodePart reads an object's spec or status into each of the targets.
func decodePart(name string, data json.RawMessage, targets ...any) error {
	if len(data) == 0 {
		return nil
	}
	for _, target := range targets {
		if err := json.Unmarshal(data, target); err != nil {
			return inField(name, err)
		}
	}
	return nil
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
