package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxInput = 1 << 30

var errTooLarge = errors.New("the input is above the limit of 1 GiB; give fewer namespaces at a time")

// An input is the content of one file.
type input struct {
	name string
	data []byte
}

// load reads every file before any is parsed, so that too much is refused quickly.
func load(files []string, stdin io.Reader, room int64) ([]input, error) {
	if len(files) == 0 {
		files = []string{"-"}
	}
	var inputs []input
	for _, name := range files {
		in, err := loadOne(name, stdin, room)
		if err != nil {
			return nil, err
		}
		inputs, room = append(inputs, in), room-int64(len(in.data))
	}
	return inputs, nil
}

func loadOne(name string, r io.Reader, room int64) (input, error) {
	if name == "-" {
		name = "standard input"
	} else {
		f, err := os.Open(name)
		if err != nil {
			return input{}, err
		}
		defer func() { _ = f.Close() }()
		if info, err := f.Stat(); err == nil && info.Size() > room {
			return input{}, fmt.Errorf("%s: %w", name, errTooLarge)
		}
		r = f
	}
	data, err := io.ReadAll(io.LimitReader(r, room+1))
	if err == nil && int64(len(data)) > room {
		err = fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return input{name, data}, err
}

// documents returns each document of the input as JSON, leaving out empty ones.
func (in input) documents() ([]json.RawMessage, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), in.data)
	if err != nil {
		return nil, err
	}
	// A stream of JSON values is the one input that is not also YAML.
	documents, err := decodeAll(fromJSON(text))
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		documents, err = decodeAll(fromYAML(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, wantedInput)
	}
	return documents, nil
}

func decodeAll(decode func(*json.RawMessage) error) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	for {
		var document json.RawMessage
		switch err := decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("document %d: %w", len(documents)+1, err)
		case string(document) != "null":
			documents = append(documents, document)
		}
	}
}

func fromJSON(text []byte) func(*json.RawMessage) error {
	stream := json.NewDecoder(bytes.NewReader(text))
	return func(document *json.RawMessage) error { return stream.Decode(document) }
}

// fromYAML, unlike Kubernetes' decoder, refuses a repeated key. Otherwise, of two
// Lists joined without "---", the first would be lost unseen.
func fromYAML(text []byte) func(*json.RawMessage) error {
	stream := yaml.NewDecoder(bytes.NewReader(text))
	return func(document *json.RawMessage) (err error) {
		var value any
		if err = stream.Decode(&value); err == nil {
			*document, err = json.Marshal(value)
		}
		return err
	}
}

const wantedInput = `want the whole output of kubectl get -o yaml or -o json, with "---" between YAML documents`
