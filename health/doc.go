// Package health judges machines, limits disruptions and protects etcd's quorum.
//
// Say five of ten machines are down, and a budget allows 20% at once. All five are judged
// unhealthy. Two repairs start, and three are deferred. Judging and acting are separate,
// so no budget ever hides a verdict.
//
// A repair is what Cluster API calls a remediation.
//
// # Judging
//
// [Check.Judge] gives each machine a [Verdict], and says when to look again.
//
// # Limiting
//
//   - [Repairs.Admit] starts the repairs that every [Budget] and [Breaker] allows.
//   - [Ledger.Admit] does the same for any [Kind] of disruption, such as a rollout.
//   - A [Window] makes a budget apply only at certain times.
//   - [RetryLimits.MayRepair] ends a series of repairs in which each replacement fails too.
//   - A [Limit] comes from [Count], [Percent], [ParseLimit] or [ParseRange].
//
// # Quorum
//
// [ControlPlane.Quorum] needs no plan, so an admission webhook can use it too. It answers:
//
//   - [Quorum.MayAdd]: may a machine join?
//   - [Quorum.MayRemove]: may this machine go?
//   - [Quorum.MayLeave]: its drain is over, so may its member be removed now?
//   - [Quorum.MayRestart]: may this machine stop for a while?
//   - [Quorum.Successor]: who leads etcd next?
package health
