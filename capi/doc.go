// Package capi is package anycapi for the typed objects of Cluster API 1.14 (v1beta2).
// It gives the same plans, with precise types. For selection alone, it reads Machines faster.
//
// Put what you have listed into [Objects], and ask for a plan. A plan is plain
// data: adjust it, then call its Next.
//
//   - Plans: [Objects.KubeadmControlPlane], [Objects.MachineSet], [Objects.MachineDeployment]
//   - Health: [Objects.MachineHealthCheck]
//   - Back again: [Lookup], [FormatAttempt]
//   - Selection alone: [Conditions.Snapshot], [Conditions.Snapshots], [Domains],
//     [ControlPlaneDomains], [DeletionPolicy]
//
// Importing it raises your Kubernetes libraries to 0.36 and your Go to 1.26. Use anycapi for
// an older Cluster API, v1beta1 objects, another provider's control plane, or many pools at once.
package capi
