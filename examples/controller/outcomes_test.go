package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	legacy "sigs.k8s.io/cluster-api/util/conditions/deprecated/v1beta1"
)

const healthCheck, mark = clusterv1.MachineHealthCheckSucceededCondition, clusterv1.MachineOwnerRemediatedCondition

func (w *world) awaitOutcome(name, reason string) {
	w.Helper()
	w.await(reason+" on "+name, func() bool { return conditions.GetReason(w.machine(name), mark) == reason })
	assert.True(w, conditions.IsFalse(w.machine(name), mark))
	assert.Contains(w, conditions.GetMessage(w.machine(name), mark), name)
}

func outcomesReachTheirMachines(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	names := w.settled()
	dead, next := names[0], names[1]
	w.failHealthCheck(dead)
	w.awaitOutcome(dead, clusterv1.MachineSetMachineRemediationMachineDeletingReason)
	w.setConditions(next, map[string]bool{healthCheck: false, mark: false})
	w.awaitOutcome(next, clusterv1.MachineSetMachineRemediationDeferredReason)
	assert.Equal(t, []string{dead}, w.wire.deletions())
}

func recoveredMachineLosesItsMark(t *testing.T, server *rest.Config) {
	w := newWorld(t, server, 3)
	names := w.settled()
	marked, dead := names[0], names[1]
	w.age()
	w.setConditions(dead, map[string]bool{apiServer: false, etcd: false}) // so quorum needs the marked one
	w.awaitMessage(dead)
	w.editStatus(marked, func(m *clusterv1.Machine) { legacy.MarkFalse(m, mark, "WaitingForRemediation", "Warning", "") })
	w.setConditions(marked, map[string]bool{healthCheck: false, mark: false})
	w.awaitOutcome(marked, "CannotBeRemediated")

	w.setConditions(marked, map[string]bool{healthCheck: true})
	w.await("the mark's end", func() bool { return !conditions.Has(w.machine(marked), mark) })
	require.False(t, legacy.Has(w.machine(marked), mark))

	// The health check holds back the repair of the next failure.
	w.setConditions(marked, map[string]bool{healthCheck: false})
	w.setConditions(dead, map[string]bool{apiServer: true, etcd: true})
	time.Sleep(500 * time.Millisecond) // time enough to go wrong
	assert.Empty(t, w.wire.deletions())
}
