package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const wantedInput = `want the whole output of kubectl get -o yaml or -o json, with "---" between YAML documents`

// A document is one top-level value, as JSON. A list's items are split off, and point into
// the text. So no decoder ever holds a copy of a whole list.
type document struct {
	head  json.RawMessage // with an empty array for the items
	items []json.RawMessage
}

// documents returns each document of the input, and leaves out empty ones.
func (in input) documents(aliases *allowance) ([]document, error) {
	// A stream of JSON values is the one input that is not also YAML.
	documents, err := decodeAll(newSplitter(in.data).next)
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		documents, err = decodeAll(fromYAML(in.data, aliases))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, wantedInput)
	}
	return documents, nil
}

func decodeAll(next func() (document, error)) (documents []document, _ error) {
	for {
		switch d, err := next(); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("document %d: %w", len(documents)+1, err)
		case string(d.head) != "null":
			documents = append(documents, d)
		}
	}
}

// A splitter reads a stream of JSON values.
type splitter struct {
	*json.Decoder
	text    []byte
	scratch json.RawMessage
}

func newSplitter(text []byte) *splitter {
	return &splitter{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text}
}

func (s *splitter) next() (d document, err error) {
	switch s.peek() {
	case '[': // as jq .items writes
		d.head = json.RawMessage(`{"kind": "List", "items": []}`)
		d.items, err = s.array()
	case '{':
		d, err = s.object()
	default:
		d.head, err = s.value()
		return d, err
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return d, err
}

func (s *splitter) object() (d document, err error) {
	fields := map[string]json.RawMessage{}
	err = s.members(func() error {
		token, err := s.Token()
		switch key, _ := token.(string); {
		case err != nil:
		case fields[key] != nil:
			err = fmt.Errorf("the key %q appears twice", key)
		case key == "items" && s.peek() == '[':
			fields[key] = json.RawMessage("[]")
			d.items, err = s.array()
		default:
			fields[key], err = s.value()
		}
		return err
	})
	if err == nil {
		d.head, err = json.Marshal(fields)
	}
	return d, err
}

func (s *splitter) array() (items []json.RawMessage, err error) {
	err = s.members(func() error {
		item, err := s.value()
		items = append(items, item)
		return err
	})
	return items, err
}

// members reads an opening bracket, has read take each member, and reads the closing bracket.
func (s *splitter) members(read func() error) error {
	_, err := s.Token()
	for err == nil && s.More() {
		err = read()
	}
	if err == nil {
		_, err = s.Token()
	}
	return err
}

func (s *splitter) value() (json.RawMessage, error) {
	if err := s.Decode(&s.scratch); err != nil {
		return nil, err
	}
	end := int(s.InputOffset())
	return s.text[end-len(s.scratch) : end], nil
}

// peek returns the first byte of the next value, or zero.
func (s *splitter) peek() byte {
	if rest := bytes.TrimLeft(s.text[s.InputOffset():], ": \t\r\n"); len(rest) > 0 {
		return rest[0]
	}
	return 0
}
