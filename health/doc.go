// Package health judges machines, limits repairs and guards etcd quorum.
//
// Judging and acting are separate. Every machine gets a true verdict, whatever
// any budget says: of ten machines with five down and a limit of 20%, five are
// unhealthy, two repairs start and three are deferred.
//
// # Judging
//
// [Check.Judge] gives each machine a [Verdict], and says when to look again.
//
// # Repairing
//
//   - [Repairs.Admit] starts the repairs that every [Budget] and [Breaker] allows.
//   - [RetryLimits.MayRepair] stops a replacement that fails from being replaced forever.
//   - A [Limit] comes from [Count], [Percent], [ParseLimit] or [ParseRange].
//
// # Quorum
//
// [ControlPlane.Quorum] answers [Quorum.MayRemove], [Quorum.MayAdd] and
// [Quorum.Successor]. It stands alone, so an admission webhook can use it.
package health
