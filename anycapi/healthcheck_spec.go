package anycapi

import (
	"fmt"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/machine"
)

// checkFields is the spec of a MachineHealthCheck.
type checkFields struct {
	ClusterName string   `json:"clusterName"`
	Selector    selector `json:"selector"`

	// V1beta2.
	Checks struct {
		NodeStartupTimeoutSeconds  *int32         `json:"nodeStartupTimeoutSeconds"`
		UnhealthyNodeConditions    []badCondition `json:"unhealthyNodeConditions"`
		UnhealthyMachineConditions []badCondition `json:"unhealthyMachineConditions"`
	} `json:"checks"`
	Remediation struct {
		TriggerIf struct {
			UnhealthyLessThanOrEqualTo intOrString `json:"unhealthyLessThanOrEqualTo"`
			UnhealthyInRange           string      `json:"unhealthyInRange"`
		} `json:"triggerIf"`
		TemplateRef reference `json:"templateRef"`
	} `json:"remediation"`

	// V1beta1.
	NodeStartupTimeout         *string        `json:"nodeStartupTimeout"`
	UnhealthyConditions        []badCondition `json:"unhealthyConditions"`
	UnhealthyMachineConditions []badCondition `json:"unhealthyMachineConditions"`
	MaxUnhealthy               intOrString    `json:"maxUnhealthy"`
	UnhealthyRange             string         `json:"unhealthyRange"`
	RemediationTemplate        reference      `json:"remediationTemplate"`
}

type reference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

func (spec *checkFields) hasTemplate() bool {
	return spec.Remediation.TemplateRef.Name != "" || spec.RemediationTemplate.Name != ""
}

type badCondition struct {
	Type           string  `json:"type"`
	Status         string  `json:"status"`
	TimeoutSeconds *int32  `json:"timeoutSeconds"`
	Timeout        *string `json:"timeout"` // v1beta1
}

func (r *specReader) check(spec *checkFields) health.Check {
	check := health.Check{StartupTimeout: 10 * time.Minute}
	r.duration(&check.StartupTimeout, "spec.nodeStartupTimeout", spec.NodeStartupTimeout)
	r.seconds(&check.StartupTimeout, "spec.checks.nodeStartupTimeoutSeconds", spec.Checks.NodeStartupTimeoutSeconds)
	r.timeouts(&check.NodeConditions, "spec.unhealthyConditions", spec.UnhealthyConditions)
	r.timeouts(&check.NodeConditions, "spec.checks.unhealthyNodeConditions", spec.Checks.UnhealthyNodeConditions)
	r.timeouts(&check.MachineConditions, "spec.unhealthyMachineConditions", spec.UnhealthyMachineConditions)
	r.timeouts(&check.MachineConditions, "spec.checks.unhealthyMachineConditions", spec.Checks.UnhealthyMachineConditions)
	return check
}

func (r *specReader) timeouts(target *[]health.Timeout, field string, conditions []badCondition) {
	for i, c := range conditions {
		timeout := health.Timeout{Type: c.Type, Status: c.Status}
		r.duration(&timeout.After, fmt.Sprintf("%s[%d].timeout", field, i), c.Timeout)
		r.seconds(&timeout.After, fmt.Sprintf("%s[%d].timeoutSeconds", field, i), c.TimeoutSeconds)
		*target = append(*target, timeout)
	}
}

// breaker is named after its field in v1beta2, so that both versions give the same sentences.
func (r *specReader) breaker(spec *checkFields) health.Breaker {
	b := health.Breaker{
		Name: "unhealthyLessThanOrEqualTo", MaxUnhealthy: health.Percent(100), CountDeleting: true,
		Scope: func(m *machine.Snapshot) bool { return !isExempt(m.Annotations) },
	}
	r.limit(&b.MaxUnhealthy, "spec.maxUnhealthy", spec.MaxUnhealthy)
	r.limit(&b.MaxUnhealthy, "spec.remediation.triggerIf."+b.Name, spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo)

	field, bounds := "spec.remediation.triggerIf.unhealthyInRange", spec.Remediation.TriggerIf.UnhealthyInRange
	if bounds == "" {
		field, bounds = "spec.unhealthyRange", spec.UnhealthyRange
	}
	if bounds != "" {
		var err error
		b.Name = "unhealthyInRange"
		b.MinUnhealthy, b.MaxUnhealthy, err = health.ParseRange(bounds)
		r.fail(field, err)
	}
	return b
}
