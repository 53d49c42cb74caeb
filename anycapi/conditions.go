package anycapi

// Conditions says which conditions of a Machine feed which status of its snapshot.
//
// Say Etcd is {"EtcdMemberHealthy", "EtcdPodHealthy"}. The member is then healthy only if
// both are present and True. Of several conditions, the worst always wins.
//
// Name conditions that stop being True when the host is off. One that stays True
// makes a dead host count as a live voter.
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

// AgentConditions returns the conditions for RKE2 and k3s. These report no API
// server condition, and RKE2's EtcdMemberHealthy is True whenever the node
// exists. So AgentHealthy feeds both statuses. RKE2 stops refreshing that while any
// Machine lacks a node, so it is not believed on a node that is unknown or not ready.
func AgentConditions() Conditions {
	c := KubeadmConditions()
	c.APIServer, c.Etcd, c.Components = []string{conditionAgent}, []string{conditionAgent, conditionEtcdMember}, nil
	return c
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
