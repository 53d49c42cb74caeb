// Package capi translates Cluster API objects (v1beta2) into the inputs of this
// module's policies, and decisions back into those objects.
//
// Put what you have listed into [Objects], and ask for a plan. A plan is plain
// data: adjust it, then call its Next.
//
//   - Plans: [Objects.KubeadmControlPlane], [Objects.ControlPlane] for other
//     providers, [Objects.MachineSet], [Objects.MachineDeployment]
//   - Health: [Objects.MachineHealthCheck]
//   - Back again: [Lookup], [FormatAttempt]
//
// The parts are there too, for use with packages selection and failuredomain:
// [Conditions.Snapshot], [Conditions.Snapshots], [Domains], [ControlPlaneDomains]
// and [DeletionPolicy].
//
// Convert v1beta1 objects with package fromv1beta1 first. A build that holds
// Cluster API 1.13 or older cannot import this package, as two modules would
// provide the same API packages; it fills its snapshots itself.
package capi
