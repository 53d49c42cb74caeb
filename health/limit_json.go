package health

import (
	"encoding/json"
	"fmt"
	"strings"
)

// MarshalJSON writes a limit as Kubernetes does: 3 or "20%". A limit that is at least
// one is written as "20% (at least 1)". It is an error if the limit is negative.
func (l Limit) MarshalJSON() ([]byte, error) {
	switch {
	case l.value < 0:
		return nil, fmt.Errorf("health: limit %v is negative", l)
	case l.percent || l.atLeastOne:
		return json.Marshal(l.String())
	}
	return json.Marshal(l.value)
}

// UnmarshalJSON reads what [Limit.MarshalJSON] writes, and a count in quotes.
// It leaves the limit as it is for null and for {}, which have no value.
func (l *Limit) UnmarshalJSON(data []byte) error {
	text := string(data)
	if text == "null" || text == "{}" {
		return nil
	}
	_ = json.Unmarshal(data, &text) // if it is no string, ParseLimit judges it as it stands
	text, atLeastOne := strings.CutSuffix(text, atLeastOneSuffix)
	limit, err := ParseLimit(text)
	if err == nil {
		limit.atLeastOne = atLeastOne
		*l = limit
	}
	return err
}
