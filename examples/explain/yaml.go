package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// fromYAML returns a function that reads the next document. It builds the values itself, because the
// library's decoder compares each key of a mapping with every other, and puts no limit on what aliases add.
func fromYAML(text []byte, aliases *allowance) func() (document, error) {
	stream := yaml.NewDecoder(bytes.NewReader(text))
	return func() (document, error) {
		var root yaml.Node
		if err := stream.Decode(&root); err != nil {
			return document{}, err
		}
		value, err := place{aliases: aliases}.value(root.Content[0])
		if err != nil {
			return document{}, err
		}
		data, err := json.Marshal(value)
		if err != nil {
			return document{}, err
		}
		return newSplitter(data).next()
	}
}

// A place is where in a document a node stands.
type place struct {
	depth   int
	inAlias bool
	aliases *allowance
}

func (p place) value(n *yaml.Node) (value any, err error) {
	if p.depth++; p.depth > maxYAMLDepth {
		return nil, fmt.Errorf("line %d: the YAML is nested deeper than the limit of %d levels", n.Line, maxYAMLDepth)
	}
	if p.inAlias {
		if err := p.aliases.spend(valueSize + len(n.Value)); err != nil {
			return nil, err
		}
	}
	switch {
	case n.Kind == yaml.AliasNode:
		p.inAlias = true
		return p.value(n.Alias)
	case n.Kind == yaml.MappingNode:
		return p.mapping(n)
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = p.value(n.Content[i])
		}
		return items, err
	case n.Tag == "!!str":
		return n.Value, nil
	}
	err = n.Decode(&value)
	return value, err
}

// mapping, unlike Kubernetes' decoder, refuses a repeated key. Otherwise, of two
// Lists joined without "---", the first would be lost unseen.
func (p place) mapping(n *yaml.Node) (map[string]any, error) {
	fields := make(map[string]any, len(n.Content)/2)
	for i := 0; i < len(n.Content); i += 2 {
		key, err := p.value(n.Content[i])
		if err != nil {
			return nil, err
		}
		switch key.(type) {
		case []any, map[string]any: // as in a template's {{ .Name }}
			return nil, fmt.Errorf("line %d: a mapping key is a list or a mapping", n.Content[i].Line)
		}
		name := fmt.Sprint(key)
		if _, repeated := fields[name]; repeated {
			return nil, fmt.Errorf("line %d: mapping key %q already defined", n.Content[i].Line, name)
		}
		if fields[name], err = p.value(n.Content[i+1]); err != nil {
			return nil, err
		}
	}
	from, merges := fields["<<"]
	if !merges {
		return fields, nil
	}
	merge(fields, from)
	delete(fields, "<<")
	return fields, p.aliases.spend(valueSize * len(fields)) // a merge within a merge copies them again
}

// merge adds the missing fields from the value of "<<", which is a mapping or a list of them.
func merge(fields map[string]any, from any) {
	switch from := from.(type) {
	case []any:
		for _, item := range from {
			merge(fields, item)
		}
	case map[string]any:
		for name, value := range from {
			if _, has := fields[name]; !has {
				fields[name] = value
			}
		}
	}
}
