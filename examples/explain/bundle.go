package main

import (
	"bytes"
	"regexp"
)

// isFromBundle reports whether a list is from one of Rancher's support bundles.
// Those have the text "null" in place of every empty text and every null.
func (h header) isFromBundle() bool { return h.Metadata.Continue == "null" }

// nullText also takes in the backslash or colon that shows "null" to be the end of a longer text, or a key.
var nullText = regexp.MustCompile(`\\?"null"\s*:?`)

func restoreNulls(item []byte) []byte {
	return nullText.ReplaceAllFunc(item, func(match []byte) []byte {
		if string(bytes.TrimSpace(match)) == `"null"` {
			return []byte("null")
		}
		return match
	})
}
