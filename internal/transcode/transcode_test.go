package transcode_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/machinepolicy/machinepolicy/internal/transcode"
)

// Time stands in for metav1.Time.
type Time struct{ time.Time }

func (Time) OpenAPISchemaFormat() string { return "date-time" }

func (t Time) MarshalJSON() ([]byte, error) {
	if t.IsZero() {
		return []byte("null"), nil
	}
	return json.Marshal(t.UTC().Format(time.RFC3339))
}

type (
	name  string
	shout string
	Inner struct {
		Promoted name `json:"promoted,omitempty"`
	}
	item struct {
		Text   *string `json:"text,omitempty"`
		Number int32   `json:"number,omitempty"`
		Flag   *bool   `json:"flag"`
	}
	source struct {
		Inner   `json:",inline"`
		Skipped string `json:"-"`
		ByCase  string
		Loud    shout             `json:"loud,omitempty"`
		Wide    int64             `json:"wide"`
		Count   int32             `json:"count"`
		Labels  map[string]string `json:"labels,omitempty"`
		Items   []*item           `json:"items"`
		Some    []item            `json:"some,omitempty"`
		One     item              `json:"one,omitempty"`
		Bytes   []byte            `json:"bytes"`
		Raw     *item             `json:"raw"`
		Later   item              `json:"later"`
	}
	readItem struct {
		Text   string `json:"text"`
		Number *int32 `json:"number"`
		Flag   bool   `json:"flag"`
	}
	target struct {
		Promoted, Skipped, Bycase, Loud, Bytes, Missing string

		Wide, Count int32
		Labels      map[string]string
		Items, Some []readItem
		One         readItem
		Raw         json.RawMessage
	}
)

func (s shout) MarshalText() ([]byte, error) { return []byte(s + "!"), nil }

// requireLikeJSON compares the result and the error with those of the plain route.
func requireLikeJSON[T any](t require.TestingT, pointer any) (got T) {
	var want T
	text, wantErr := json.Marshal(pointer)
	if wantErr == nil {
		wantErr = transcode.JSON(text).Decode(&want)
	}
	err := transcode.Of(pointer).Decode(&got)
	require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err))
	require.Equal(t, want, got)
	return got
}

func TestACopyIsLikeJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.Make[source]().Draw(t, "source")
		requireLikeJSON[target](t, &s)

		s.Wide = 0 // it fits, so the copy must do without the plain route
		requireLikeJSON[target](t, &s)

		text, err := json.Marshal(s)
		require.NoError(t, err)
		for _, whole := range []transcode.Value{transcode.Of(&s), transcode.JSON(text)} {
			var parts struct{ Later, Absent transcode.Value }
			var later readItem
			require.NoError(t, whole.Decode(&parts))
			require.NoError(t, parts.Absent.Decode(&later))
			require.NoError(t, parts.Later.Decode(&later))
			require.Equal(t, requireLikeJSON[readItem](t, &s.Later), later)
		}
	})
}

func TestATimeIsLikeJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(-1e11, 1e12).Draw(t, "seconds"), rapid.Int64Range(0, 1e9).Draw(t, "nanoseconds")).In(time.FixedZone("", 3600))
		requireLikeJSON[struct{ Set, Zero, Nil, Exact transcode.Time }](t, &struct {
			Set, Zero Time
			Nil       *Time
			Exact     time.Time
		}{Set: Time{at}, Exact: time.Unix(1, 2).UTC()})
	})
}

func TestRareRulesAreLeftToJSON(t *testing.T) {
	type (
		quoted struct {
			Count int32 `json:"promoted,string"`
		}
		deeper struct{ quoted }
		twice  struct {
			Inner
			Shadow string `json:"promoted"`
		}
	)
	for _, pointer := range []any{
		&quoted{7}, &deeper{quoted{7}}, &twice{Inner{"inner"}, "outer"}, &struct{ *Inner }{&Inner{"pointer"}},
		&map[string]any{"promoted": "map"}, &struct{ Promoted netip.Addr }{netip.IPv6Loopback()},
	} {
		assert.NotEmpty(t, requireLikeJSON[target](t, pointer).Promoted, "%T", pointer)
	}
	requireLikeJSON[target](t, &struct{ Promoted func() }{})
	requireLikeJSON[target](t, &struct{ Promoted json.Number }{"1"})
}

type unset int32

func (u unset) IsZero() bool { return u < 0 }

// The json package knows omitzero only from Go 1.24, so it cannot be the judge here.
func TestOmitZero(t *testing.T) {
	var got struct{ Plain, Own, Kept, Nil, Pointer *int32 }
	negative := unset(-1)
	require.NoError(t, transcode.Of(&struct {
		Plain   int32  `json:",omitzero"`
		Own     unset  `json:",omitzero"`
		Kept    unset  `json:",omitzero"`
		Nil     *unset `json:",omitzero"`
		Pointer *unset `json:",omitzero"`
	}{Own: negative, Pointer: &negative}).Decode(&got))
	assert.Equal(t, []*int32{nil, nil, new(int32), nil, nil}, []*int32{got.Plain, got.Own, got.Kept, got.Nil, got.Pointer})
}

func TestACopySharesNothing(t *testing.T) {
	s := source{Labels: map[string]string{"k": "v"}}
	requireLikeJSON[target](t, &s).Labels["k"] = "changed"
	assert.Equal(t, "v", s.Labels["k"])
}
