package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An input is the text of one file, in UTF-8.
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
	var size int64
	if name == "-" {
		name = "standard input"
	} else {
		f, err := os.Open(name)
		if err != nil {
			return input{}, err
		}
		defer func() { _ = f.Close() }()
		if info, err := f.Stat(); err == nil {
			size = info.Size()
		}
		r = f
	}
	if size > room {
		return input{}, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	data, err := readAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), room+1), size)
	if err == nil && int64(len(data)) > room {
		err = fmt.Errorf("%s: %w", name, errTooLarge)
	}
	return input{name, data}, err
}

// readAll is [io.ReadAll] with less memory. A size that is known saves a copy.
func readAll(r io.Reader, size int64) ([]byte, error) {
	if size > 0 {
		buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
		_, err := buffer.ReadFrom(r)
		return buffer.Bytes(), err
	}
	defer runtime.GC() // or the heap would grow as if the pieces were still in use
	return io.ReadAll(r)
}
