package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/machinepolicy/machinepolicy/anycapi"
)

// An inventory holds every object of the input, once.
type inventory struct {
	objects map[id]entry
	skipped map[string]bool // kinds
	limits  *limits
}

// An id identifies an object. Only a Node has a cluster: its name is unique no further.
type id struct{ kind, namespace, cluster, name string }

func (i id) String() string { return i.kind + "/" + i.namespace + "/" + i.name }

func idOf(o *anycapi.Object) id {
	if o.Kind == kindNode {
		return id{o.Kind, o.Annotations["cluster.x-k8s.io/cluster-namespace"], o.Annotations["cluster.x-k8s.io/cluster-name"], o.Name}
	}
	return id{kind: o.Kind, namespace: o.Namespace, name: o.Name}
}

type entry struct {
	*anycapi.Object
	apiVersion string
	revision   uint64 // zero if it has none
	file       string
}

// A header is what must be known of a document before it can be decoded.
type header struct {
	typeMeta
	Metadata struct{ Continue, ResourceVersion string }
	Items    json.RawMessage
}

func (inv inventory) read(in input) error {
	documents, err := in.documents(&inv.limits.aliases)
	if err != nil {
		return err
	}
	if len(documents) == 0 {
		return errors.New("it is empty; " + wantedInput)
	}
	for i, d := range documents {
		if err := inv.readDocument(in.name, d, typeMeta{}, 0); err != nil {
			return fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	return nil
}

// readDocument reads an object or a list. The items of a NodeList and its like may have an implied type.
func (inv inventory) readDocument(file string, d document, implied typeMeta, depth int) error {
	if d.head[0] != '{' {
		return fmt.Errorf("%.40s is not an object, and may be a table; %s", d.head, wantedInput)
	}
	h := header{typeMeta: implied}
	if err := json.Unmarshal(d.head, &h); err != nil {
		return err
	}
	switch isList := strings.HasSuffix(h.Kind, "List"); {
	case isList && depth == maxListDepth:
		return fmt.Errorf("the Lists are nested deeper than the limit of %d", maxListDepth)
	case isList && h.Metadata.Continue != "" && !h.isFromBundle():
		return errors.New("metadata.continue is set, so this is one page of a longer list")
	case isList && h.Items != nil:
		return inv.readItems(file, h, d.items, depth+1)
	case h.Kind == "" || h.APIVersion == "" || h.Kind == "List" || h.APIVersion == "v1" && h.Items != nil:
		// kubectl writes a List's kind after its items, so this is where a cut shows.
		return fmt.Errorf("apiVersion %q and kind %q make no whole object or List, so the file may be cut off", h.APIVersion, h.Kind)
	case !h.isRead():
		inv.skipped[h.String()] = true
		return nil
	case implied.Kind != "":
		d.head = fmt.Appendf(nil, `{"apiVersion": %q, "kind": "%sList", "items": [%s]}`, h.APIVersion, h.Kind, d.head)
	}
	decoded, err := anycapi.Decode(d.head)
	if err != nil {
		return errors.Unwrap(err) // without the package's name
	}
	revision, _ := strconv.ParseUint(h.Metadata.ResourceVersion, 10, 64)
	return inv.add(entry{decoded[0], h.APIVersion, revision, file})
}

func (inv inventory) readItems(file string, list header, items []json.RawMessage, depth int) error {
	// The items of a list within a list have not been split off.
	if items == nil {
		if err := json.Unmarshal(list.Items, &items); err != nil {
			return fmt.Errorf("items: %w", err)
		}
	}
	implied := typeMeta{list.APIVersion, strings.TrimSuffix(list.Kind, "List")}
	for i, item := range items {
		if list.isFromBundle() {
			item = restoreNulls(item)
		}
		if err := inv.readDocument(file, document{head: item}, implied, depth); err != nil {
			return fmt.Errorf("items[%d]: %w", i, err)
		}
	}
	return nil
}

// add keeps, of two listings of one object, the later revision, and then the later API version.
func (inv inventory) add(e entry) error {
	if e.Name == "" {
		return fmt.Errorf("%s: metadata.name is missing", e.Kind)
	}
	key := idOf(e.Object)
	old, listed := inv.objects[key]
	later := cmp.Compare(e.apiVersion, old.apiVersion)
	if e.revision != 0 && old.revision != 0 {
		later = cmp.Or(cmp.Compare(e.revision, old.revision), later)
	}
	if listed && (e.UID != old.UID || later == 0 && !reflect.DeepEqual(e.Object, old.Object)) {
		return fmt.Errorf("%s %q: metadata.name appears twice: a different object in %s has it too", e.Kind, e.Name, old.file)
	}
	if later > 0 {
		inv.objects[key] = e
	}
	return nil
}

// owner returns the controller of a Machine or a MachineSet, or a zero id, and whether it is in the input.
func (inv inventory) owner(o *anycapi.Object) (owner id, listed bool) {
	if o.Controller.Name == "" || o.Kind != kindMachine && o.Kind != kindSet {
		return id{}, false
	}
	owner = id{kind: o.Controller.Kind, namespace: o.Namespace, name: o.Controller.Name}
	e, listed := inv.objects[owner]
	return owner, listed && e.Controls(o)
}

// fail names the file and the object in which err was found.
func (inv inventory) fail(o *anycapi.Object, err error) error {
	return fmt.Errorf("%s: %v: %w", inv.objects[idOf(o)].file, idOf(o), err)
}
