package anycapi

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/machinepolicy/machinepolicy/health"
	"github.com/machinepolicy/machinepolicy/internal/clock"
)

// A provider is what is particular to one kind of control plane.
type provider struct {
	conditions      func() Conditions
	hasExternalEtcd func(spec *presetSpec) bool

	// wantedVersion returns the spec's version as the Machine would spell it.
	wantedVersion func(spec, machine string) string

	takesAnySurge    bool // it has no rule for maxSurge
	waitsForTopology bool
	asksEachMember   bool // its EtcdMemberHealthy is the member's own answer
}

var providers = map[string]provider{
	"KubeadmControlPlane": {
		conditions: KubeadmConditions, wantedVersion: asWritten, waitsForTopology: true,
		hasExternalEtcd: func(spec *presetSpec) bool {
			external := spec.KubeadmConfigSpec.ClusterConfiguration.Etcd.External
			return len(external.Endpoints) > 0 || external.CAFile+external.CertFile+external.KeyFile != ""
		},
	},
	"RKE2ControlPlane": {
		conditions: AgentConditions, wantedVersion: withSuffixIfMachineHasOne, takesAnySurge: true,
		hasExternalEtcd: func(spec *presetSpec) bool { return spec.ServerConfig.ExternalDatastoreSecret != nil },
	},
	"KThreesControlPlane": {
		conditions: AgentConditions, wantedVersion: asWritten, takesAnySurge: true, asksEachMember: true,
		hasExternalEtcd: func(*presetSpec) bool { return false },
	},
}

func asWritten(spec, _ string) string { return spec }

// RKE2 accepts v1.34.1 on a Machine whose control plane wants v1.34.1+rke2r1.
func withSuffixIfMachineHasOne(spec, machine string) string {
	if !strings.Contains(machine, "+") {
		spec, _, _ = strings.Cut(spec, "+")
	}
	if strings.TrimPrefix(spec, "v") == strings.TrimPrefix(machine, "v") {
		return machine
	}
	return spec
}

type controlPlaneFields struct {
	// Every provider has these, by Cluster API's contract.
	spec struct {
		Replicas *int32 `json:"replicas"`
		Version  string `json:"version"`
	}
	status struct {
		Initialization initialization   `json:"initialization"`
		Replicas       int32            `json:"replicas"`
		Initialized    bool             `json:"initialized"` // v1beta1
		Ready          bool             `json:"ready"`       // v1beta1
		ReadyReplicas  int32            `json:"readyReplicas"`
		Version        string           `json:"version"`
		Versions       []runningVersion `json:"versions"`
	}

	preset presetSpec
}

type runningVersion struct {
	Version string `json:"version"`
}

func (f *controlPlaneFields) decode(r *decoder, d *document, kind string) error {
	err := decodePart(r, "spec", d.Spec, &f.spec)
	if _, isPreset := providers[kind]; isPreset && err == nil {
		err = decodePart(r, "spec", d.Spec, &f.preset)
	}
	return cmp.Or(err, decodePart(r, "status", d.Status, &f.status))
}

// A presetSpec has the fields of all three presets. Where they have the same field, it means the same.
type presetSpec struct {
	// Kubeadm's v1beta2.
	Rollout struct {
		After    timestamp     `json:"after"`
		Before   rolloutBefore `json:"before"`
		Strategy strategy      `json:"strategy"`
	} `json:"rollout"`
	Remediation struct {
		MaxRetry                *int32 `json:"maxRetry"`
		RetryPeriodSeconds      *int32 `json:"retryPeriodSeconds"`
		MinHealthyPeriodSeconds *int32 `json:"minHealthyPeriodSeconds"`
	} `json:"remediation"`

	// Kubeadm's v1beta1, RKE2 and k3s.
	RolloutAfter        timestamp     `json:"rolloutAfter"`
	RolloutBefore       rolloutBefore `json:"rolloutBefore"` // kubeadm's alone
	UpgradeAfter        timestamp     `json:"upgradeAfter"`  // k3s's v1beta1
	RolloutStrategy     strategy      `json:"rolloutStrategy"`
	RemediationStrategy struct {
		MaxRetry         *int32  `json:"maxRetry"`
		RetryPeriod      *string `json:"retryPeriod"`
		MinHealthyPeriod *string `json:"minHealthyPeriod"`
	} `json:"remediationStrategy"`

	KubeadmConfigSpec struct {
		ClusterConfiguration struct {
			Etcd struct {
				External struct {
					Endpoints []string `json:"endpoints"`
					CAFile    string   `json:"caFile"`
					CertFile  string   `json:"certFile"`
					KeyFile   string   `json:"keyFile"`
				} `json:"external"`
			} `json:"etcd"`
		} `json:"clusterConfiguration"`
	} `json:"kubeadmConfigSpec"`
	ServerConfig struct {
		ExternalDatastoreSecret *struct{} `json:"externalDatastoreSecret"`
	} `json:"serverConfig"`
}

type rolloutBefore struct {
	CertificatesExpiryDays int32 `json:"certificatesExpiryDays"`
}

func (r *specReader) deleteFirst(spec *presetSpec, p provider) bool {
	field, value := "spec.rollout.strategy.rollingUpdate.maxSurge", spec.Rollout.Strategy.RollingUpdate.MaxSurge
	if !value.isSet {
		field, value = "spec.rolloutStrategy.rollingUpdate.maxSurge", spec.RolloutStrategy.RollingUpdate.MaxSurge
	}
	if !p.takesAnySurge {
		var surge health.Limit
		if r.limit(&surge, field, value); surge != health.Count(0) && surge != health.Count(1) {
			r.fail(field, fmt.Errorf("%v is not 0 or 1", surge))
		}
	}
	return value.text == "0"
}

func (r *specReader) retryLimits(spec *presetSpec) health.RetryLimits {
	limits := health.RetryLimits{MinHealthyPeriod: time.Hour}
	r.seconds(&limits.RetryPeriod, "spec.remediation.retryPeriodSeconds", spec.Remediation.RetryPeriodSeconds)
	r.duration(&limits.RetryPeriod, "spec.remediationStrategy.retryPeriod", spec.RemediationStrategy.RetryPeriod)
	r.seconds(&limits.MinHealthyPeriod, "spec.remediation.minHealthyPeriodSeconds", spec.Remediation.MinHealthyPeriodSeconds)
	r.duration(&limits.MinHealthyPeriod, "spec.remediationStrategy.minHealthyPeriod", spec.RemediationStrategy.MinHealthyPeriod)
	limits.MinHealthyPeriod = cmp.Or(limits.MinHealthyPeriod, time.Nanosecond) // an explicit zero must not become the default

	field, maxRetry := "spec.remediation.maxRetry", spec.Remediation.MaxRetry
	if maxRetry == nil {
		field, maxRetry = "spec.remediationStrategy.maxRetry", spec.RemediationStrategy.MaxRetry
	}
	if maxRetry != nil {
		n := r.count(field, *maxRetry)
		limits.MaxRetries = &n
	}
	return limits
}

// expiryOf returns the time after which the spec asks for the Machine to be replaced, if there is one. No update in place meets that.
func (spec *presetSpec) expiryOf(m *Object) (expiry time.Time) {
	if after := cmp.Or(spec.Rollout.After, spec.RolloutAfter, spec.UpgradeAfter).Time; m.created.Before(after) {
		expiry = after
	}
	if days := int(cmp.Or(spec.Rollout.Before, spec.RolloutBefore).CertificatesExpiryDays); days > 0 && !m.certificatesExpire.IsZero() {
		expiry = clock.Earliest(expiry, m.certificatesExpire.UTC().AddDate(0, 0, -days))
	}
	return expiry
}
