package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
)

// writeJSON also escapes what JSON allows but a terminal would obey, such as U+009B and U+202E.
func writeJSON(w io.Writer, r report) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	for _, c := range string(data) + "\n" {
		if c == '\n' || strconv.IsPrint(c) {
			_, _ = out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			_, _ = fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return out.Flush()
}
