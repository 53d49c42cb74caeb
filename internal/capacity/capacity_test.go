package capacity_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/machinepolicy/machinepolicy/internal/capacity"
)

func TestValidate(t *testing.T) {
	assert.NoError(t, capacity.Validate(nil))
	assert.NoError(t, capacity.Validate(map[string]int{"a": 0}))
	assert.EqualError(t, capacity.Validate(map[string]int{"a": 1, "b": -1, "c": -2}), `Capacity["b"] -1 is negative`)
}
