package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// An inventory holds every object of the input, once.
type inventory map[id]entry

// An id identifies an object. Only a Node has a cluster: its name is unique no further.
type id struct{ kind, namespace, cluster, name string }

func (i id) String() string { return i.kind + "/" + i.namespace + "/" + i.name }

type entry struct {
	object  metav1.Object
	version string // that it was written in
	file    string
}

// A header is what must be known of a document before it can be decoded.
type header struct {
	metav1.TypeMeta
	Metadata struct{ Name, Continue string }
	Items    json.RawMessage
}

func (inv inventory) read(in input) error {
	documents, err := in.documents()
	if err != nil {
		return err
	}
	if len(documents) == 0 {
		return errors.New("it is empty; " + wantedInput)
	}
	for i, document := range documents {
		if err := inv.readDocument(in.name, document, metav1.TypeMeta{}); err != nil {
			return fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return nil
}

// readDocument reads an object or a list. The items of a NodeList and its like may have an implied type.
func (inv inventory) readDocument(file string, document json.RawMessage, implied metav1.TypeMeta) error {
	if document[0] != '{' {
		return fmt.Errorf("%.40s is not an object, and may be a table; %s", document, wantedInput)
	}
	h := header{TypeMeta: implied}
	if err := json.Unmarshal(document, &h); err != nil {
		return err
	}
	itemKind, isList := strings.CutSuffix(h.Kind, "List")
	switch {
	case isList && h.Metadata.Continue != "":
		return errors.New("metadata.continue is set, so this is one page of a longer list")
	case isList && h.Items != nil:
		return inv.readItems(file, h.Items, metav1.TypeMeta{APIVersion: h.APIVersion, Kind: itemKind})
	case h.Kind == "" || h.APIVersion == "" || h.Kind == "List" || h.APIVersion == "v1" && h.Items != nil:
		// kubectl writes a List's kind after its items, so this is where a cut shows.
		return fmt.Errorf("apiVersion %q and kind %q make no whole object or List, so the file may be cut off", h.APIVersion, h.Kind)
	}
	if err := inv.readObject(file, document, h.TypeMeta); err != nil {
		return fmt.Errorf("%s %q: %w", h.Kind, h.Metadata.Name, err)
	}
	return nil
}

func (inv inventory) readItems(file string, list json.RawMessage, implied metav1.TypeMeta) error {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return fmt.Errorf("items: %w", err)
	}
	for i, item := range items {
		if err := inv.readDocument(file, item, implied); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

func (inv inventory) readObject(file string, document []byte, t metav1.TypeMeta) error {
	gvk := t.GroupVersionKind()
	versions, wanted := decoders[gvk.GroupKind()]
	if !wanted {
		return nil
	}
	if versions[gvk.Version] == nil {
		return fmt.Errorf("apiVersion %q is not supported", t.APIVersion)
	}
	object, err := versions[gvk.Version](document)
	if err != nil {
		return err
	}
	if object.GetName() == "" {
		return errors.New("metadata.name is missing")
	}
	object.SetManagedFields(nil) // one listing may show them and another not
	key := id{kind: t.Kind, namespace: object.GetNamespace(), name: object.GetName()}
	if t.Kind == kindNode {
		annotations := object.GetAnnotations()
		key.namespace, key.cluster = annotations[clusterv1.ClusterNamespaceAnnotation], annotations[clusterv1.ClusterNameAnnotation]
	}
	return inv.add(key, entry{object, gvk.Version, file})
}

// add keeps, of two listings of one object, the later revision, and then the later API version.
func (inv inventory) add(key id, e entry) error {
	old, listed := inv[key]
	if !listed {
		inv[key] = e
		return nil
	}
	revision, _ := resourceversion.CompareResourceVersion(e.object.GetResourceVersion(), old.object.GetResourceVersion()) // 0 if either is missing
	later := cmp.Or(revision, cmp.Compare(e.version, old.version))
	if e.object.GetUID() != old.object.GetUID() || later == 0 && !equality.Semantic.DeepEqual(e.object, old.object) {
		return fmt.Errorf("metadata.name appears twice: a different object in %s has it too", old.file)
	}
	if later > 0 {
		inv[key] = e
	}
	return nil
}

// fail names the file and the object in which err was found.
func (inv inventory) fail(key id, err error) error {
	return fmt.Errorf("%s: %v: %w", inv[key].file, key, err)
}
