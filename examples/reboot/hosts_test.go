package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/machinepolicy/machinepolicy/machine"
)

const someBootID = "0b1f6c52-7d3e-4a89-9c40-5e2a8d7f1b63"

func TestBadAnnotations(t *testing.T) {
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	const past, future = "2026-05-31T00:00:00Z", "2026-06-02T00:00:00Z"
	for _, c := range []struct {
		annotations map[string]string
		key, why    string
	}{
		{map[string]string{keyNeeded: ""}, keyNeeded, "is not a time"},
		{map[string]string{keyNeeded: future}, keyNeeded, "is in the future"},
		{map[string]string{keyEndedAt: "0001-01-01T00:00:00Z"}, keyEndedAt, "is not a time"},
		{map[string]string{keyUpSince: "Monday"}, keyUpSince, "is not a time"},
		{map[string]string{keyDownSince: "Monday"}, keyDownSince, "is not a time"},
		{map[string]string{keyRequested: someBootID, keyStartedAt: "now"}, keyStartedAt, "is not a time"},
		{map[string]string{keyRequested: "true", keyStartedAt: past}, keyRequested, "is not a boot ID"},
		{map[string]string{keyRequested: someBootID}, keyRequested, "has no " + keyStartedAt},
		{map[string]string{keyStartedAt: past}, keyStartedAt, "has no " + keyRequested},
	} {
		_, err := readHosts([]corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "a1", Annotations: c.annotations}}}, now)
		assert.ErrorContains(t, err, "node a1: annotation "+c.key+`="`+c.annotations[c.key]+`" `+c.why)
	}
}

func TestRoles(t *testing.T) {
	for role, want := range map[string]bool{"control-plane": true, "master": true, "etcd": true, "worker": false} {
		h := host{node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"node-role.kubernetes.io/" + role: ""}}}}
		assert.Equal(t, want, h.isServer(), role)
	}
}

func TestNodeWithNoStatusIsNotAvailable(t *testing.T) {
	m := (&host{node: &corev1.Node{}}).snapshot()
	assert.Equal(t, machine.Unknown, m.Node)
	assert.False(t, m.Available())
}
