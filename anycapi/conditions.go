package anycapi

// Conditions says which conditions of a Machine feed which status of its snapshot.
//
// Say Etcd is {"EtcdMemberHealthy", "EtcdPodHealthy"}. The member is then healthy only if
// both are present and True. Of several conditions, the worst always wins.
//
// Name conditions that stop being True when the host is off. EtcdMemberHealthy does not. So the
// member is unknown unless the node is ready, or the API server, a component or the etcd pod works.
type Conditions struct {
	_ [0]func()

	APIServer, Etcd, Components, Node, HealthCheck []string
}

const (
	conditionEtcdMember     = "EtcdMemberHealthy"
	conditionEtcdPod        = "EtcdPodHealthy"
	conditionAgent          = "AgentHealthy"
	conditionNode           = "NodeHealthy"
	conditionNodeReady      = "NodeReady"
	conditionHealthCheck    = "HealthCheckSucceeded"
	conditionReady          = "Ready"
	conditionAvailable      = "Available"
	conditionExternalRepair = "ExternallyRemediated"
	conditionConnection     = "RemoteConnectionProbe"
	conditionUpToDate       = "UpToDate"
	conditionInfrastructure = "InfrastructureReady"
	conditionInitialized    = "ControlPlaneInitialized"
	conditionFailure        = "TerminalFailure" // our own; it stands for a failureReason
)

// KubeadmConditions returns the conditions that a KubeadmControlPlane reports. Its
// EtcdMemberHealthy stays True on a host that is off, so the etcd pod must be healthy too.
func KubeadmConditions() Conditions {
	return Conditions{
		APIServer:   []string{"APIServerPodHealthy"},
		Etcd:        []string{conditionEtcdMember, conditionEtcdPod},
		Components:  []string{"ControllerManagerPodHealthy", "SchedulerPodHealthy"},
		Node:        []string{conditionNode},
		HealthCheck: []string{conditionHealthCheck},
	}
}

// AgentConditions returns the conditions for RKE2 and k3s. These report no API server condition, so
// AgentHealthy feeds that status and the member's. The node is read by NodeReady, or by NodeHealthy in
// Cluster API 1.8. So mere disk pressure is no failure.
//
// AgentHealthy is not believed on a node that is silent or deleted. On one that is not ready:
//
//   - RKE2's API server and member are not healthy. It may stop refreshing AgentHealthy while any
//     Machine lacks a node, and its EtcdMemberHealthy is True whenever the node exists.
//   - K3s's are believed, because it asks each member.
func AgentConditions() Conditions {
	return Conditions{
		APIServer:   []string{conditionAgent},
		Etcd:        []string{conditionAgent, conditionEtcdMember},
		Node:        []string{conditionNodeReady},
		HealthCheck: []string{conditionHealthCheck},
	}
}

var kubeadmConditions = KubeadmConditions()

func (c *Conditions) isZero() bool {
	return len(c.APIServer)+len(c.Etcd)+len(c.Components)+len(c.Node)+len(c.HealthCheck) == 0
}

func (c *Conditions) orKubeadm() *Conditions {
	if c.isZero() {
		return &kubeadmConditions
	}
	return c
}

// forWorkers leaves out what only a control plane has, in case a worker has a condition of the same name.
func (c *Conditions) forWorkers() Conditions {
	feeds := c.orKubeadm()
	return Conditions{Node: feeds.Node, HealthCheck: feeds.HealthCheck}
}
