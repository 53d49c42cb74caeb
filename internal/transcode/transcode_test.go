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
		Items       []readItem
		Some        transcode.Lent[readItem]
		One         readItem
		Raw         json.RawMessage
	}
)

func (s shout) MarshalText() ([]byte, error) { return []byte(s + "!"), nil }

// requireLikeJSON compares the result and the error with those of the plain route.
func requireLikeJSON[T any](t require.TestingT, r *transcode.Reader, pointer any) T {
	var want T
	text, wantErr := json.Marshal(pointer)
	if wantErr == nil {
		wantErr = json.Unmarshal(text, &want)
	}
	got, err := transcode.Read[T](r, transcode.Of(pointer))
	require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err))
	require.Equal(t, want, *got)
	return *got
}

func read[T any](t require.TestingT, r *transcode.Reader, v transcode.Value) T {
	got, err := transcode.Read[T](r, v)
	require.NoError(t, err)
	return *got
}

// One Reader serves every draw, so anything that a read leaves behind shows in the next.
func TestACopyIsLikeJSON(t *testing.T) {
	var r transcode.Reader
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.Make[source]().Draw(t, "source")
		requireLikeJSON[target](t, &r, &s)

		s.Wide = 0 // it fits, so the copy must do without the plain route
		requireLikeJSON[target](t, &r, &s)

		text, err := json.Marshal(s)
		require.NoError(t, err)
		for _, whole := range []transcode.Value{transcode.Of(&s), transcode.JSON(text)} {
			parts := read[struct {
				Later, One, Absent transcode.Value
				Items              []transcode.Value
			}](t, &r, whole)
			require.Zero(t, read[readItem](t, &r, parts.Absent))
			require.Equal(t, requireLikeJSON[readItem](t, &r, &s.Later), read[readItem](t, &r, parts.Later))
			require.Equal(t, requireLikeJSON[readItem](t, &r, &s.One), read[readItem](t, &r, parts.One))
			require.Len(t, parts.Items, len(s.Items))
			for i, item := range parts.Items {
				require.Equal(t, requireLikeJSON[readItem](t, &r, &s.Items[i]), read[readItem](t, &r, item))
			}
		}
	})
}

func TestATimeIsLikeJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.Unix(rapid.Int64Range(-1e11, 1e12).Draw(t, "seconds"), rapid.Int64Range(0, 1e9).Draw(t, "nanoseconds")).In(time.FixedZone("", 3600))
		requireLikeJSON[struct{ Set, Zero, Nil, Exact transcode.Time }](t, new(transcode.Reader), &struct {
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
		assert.NotEmpty(t, requireLikeJSON[target](t, new(transcode.Reader), pointer).Promoted, "%T", pointer)
	}
	requireLikeJSON[target](t, new(transcode.Reader), &struct{ Promoted func() }{})
	requireLikeJSON[target](t, new(transcode.Reader), &struct{ Promoted json.Number }{"1"})
}

type unset int32

func (u unset) IsZero() bool { return u < 0 }

// The json package knows omitzero only from Go 1.24, so it cannot be the judge here.
func TestOmitZero(t *testing.T) {
	type (
		always   struct{ Count, Other int32 }
		omitting struct {
			Plain   int32  `json:",omitzero"`
			Own     unset  `json:",omitzero"`
			Kept    unset  `json:",omitzero"`
			Nil     *unset `json:",omitzero"`
			Pointer *unset `json:",omitzero"`
			Struct  always `json:",omitzero"`
		}
	)
	var r transcode.Reader
	negative := unset(-1)
	for _, inner := range []always{{Other: 1}, {Other: 2}, {}, {Count: 1}, {}} {
		got := read[struct {
			Plain, Own, Kept, Nil, Pointer *int32
			Struct                         struct{ Count *int32 }
		}](t, &r, transcode.Of(&omitting{Own: negative, Pointer: &negative, Struct: inner}))
		assert.Equal(t, []*int32{nil, nil, new(int32), nil, nil}, []*int32{got.Plain, got.Own, got.Kept, got.Nil, got.Pointer})
		assert.Equal(t, inner == always{}, got.Struct.Count == nil)
	}
}

func TestTheNextReadLeavesACopyAlone(t *testing.T) {
	var r transcode.Reader
	first := read[target](t, &r, transcode.Of(&source{Items: []*item{{Number: 1}}}))
	read[target](t, &r, transcode.Of(&source{Items: []*item{{Number: 2}}}))
	assert.Equal(t, int32(1), *first.Items[0].Number)
}

func TestALentSliceAllocatesNothing(t *testing.T) {
	var r transcode.Reader
	v := transcode.Of(&struct{ Items []Inner }{make([]Inner, 12)})
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = transcode.Read[struct{ Items transcode.Lent[Inner] }](&r, v) }))
}
