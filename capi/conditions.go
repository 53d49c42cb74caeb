package capi

import "github.com/machinepolicy/machinepolicy/anycapi"

// Conditions says which conditions of a Machine feed which status of its snapshot, as in
// [anycapi.Conditions]. The zero value means [KubeadmConditions].
type Conditions struct {
	_ [0]func()

	APIServer, Etcd, Components, Node, HealthCheck []string
}

// KubeadmConditions is [anycapi.KubeadmConditions].
func KubeadmConditions() Conditions { return conditionsOf(anycapi.KubeadmConditions()) }

// AgentConditions is [anycapi.AgentConditions], for RKE2 and k3s.
func AgentConditions() Conditions { return conditionsOf(anycapi.AgentConditions()) }

func conditionsOf(c anycapi.Conditions) Conditions {
	return Conditions{APIServer: c.APIServer, Etcd: c.Etcd, Components: c.Components, Node: c.Node, HealthCheck: c.HealthCheck}
}

var kubeadm = anycapi.KubeadmConditions()

func (c Conditions) generic() anycapi.Conditions {
	if len(c.APIServer)+len(c.Etcd)+len(c.Components)+len(c.Node)+len(c.HealthCheck) == 0 {
		return kubeadm
	}
	return anycapi.Conditions{APIServer: c.APIServer, Etcd: c.Etcd, Components: c.Components, Node: c.Node, HealthCheck: c.HealthCheck}
}
