// Package filters provides predicates over machine snapshots.
//
// A predicate is an ordinary function, so it also works with
// [slices.ContainsFunc], [slices.IndexFunc] and [slices.DeleteFunc]. Every
// predicate here is false for a nil snapshot.
//
//   - Apply: [Select], [Count]
//   - Combine: [And], [Or], [Not]
//   - Flags: [Joined], [Deleting], [Outdated], [Updating], [DeleteRequested],
//     [RepairRequested], [AwaitingRepair], [Repairing], [RepairExempt],
//     [NodeDeleted], [Unobservable]
//   - Statuses: [APIServer], [Etcd], [Components], [Node], [HealthCheck]
//   - Grades: [Down], [Serving], [Sound], and [Available] for workers
//   - Metadata: [InDomain], [AtVersion], [HasLabel], [LabelIs],
//     [HasAnnotation], [AnnotationIs]
//   - Age: [OlderThan], [YoungerThan]
package filters
