// Package phrase puts callers' names into sentences.
package phrase

import (
	"strconv"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/machine"
)

// MaxListed keeps a sentence short enough for a Kubernetes event.
const MaxListed = 5

// Name returns s, quoted if it is empty or could break a line or drive a terminal.
func Name(s string) string {
	if quoted := strconv.Quote(s); s == "" || quoted[1:len(quoted)-1] != s {
		return quoted
	}
	return s
}

// Text returns s, with an escape for whatever could break a line or drive a terminal.
func Text(s string) string {
	var text strings.Builder
	for _, r := range s {
		if strconv.IsPrint(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.String()
}

// List returns "a", "a and b" or "a, b and c", and only counts the rest of a long list.
func List[T any](items []T, word func(T) string) string { return ListOf(len(items), items, word) }

// ListOf is [List] for a caller that has kept only the first of total items.
func ListOf[T any](total int, items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), MaxListed)] {
		words = append(words, word(item))
	}
	if rest := total - len(words); rest > 0 {
		words = append(words, strconv.Itoa(rest)+" more")
	}
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}

// Machine returns the name of m.
func Machine(m *machine.Snapshot) string {
	if m == nil {
		return "no machine"
	}
	return Name(m.Name)
}

// Count returns "1 machine" or "2 machines".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Is returns the verb for n subjects: "is" or "are".
func Is(n int) string {
	if n == 1 {
		return "is"
	}
	return "are"
}

// Time returns t in UTC, so that a sentence is the same on every host.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }
