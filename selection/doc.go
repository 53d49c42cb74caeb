// Package selection decides which machine goes first.
//
// A [Pool] names the machines an owner has and those that may go. A [Policy]
// orders them:
//
//	pool := selection.Pool{Owned: owned, Candidates: selection.Eligible(owned), Domains: domains}
//	victim := selection.ControlPlane().Victim(pool)
//
// The answer does not depend on the order of any list, and no list is changed.
// This package says who goes, not whether that is safe now: for etcd quorum
// and availability, see packages health and rollout.
//
// # Policies
//
//   - Presets: [ControlPlane], [Workers], [Policy.ForRepair]
//   - Your own: [New], [Policy.Before], [Policy.After], [Policy.Rules]
//   - Rules: [First], [Last], [Lowest], [Highest], [Compare], [Spread]
//
// # Questions
//
//   - One machine: [Policy.Victim]
//   - Several: [Policy.Victims], [Policy.ScaleDown]
//   - Those in the wrong failure domain: [Policy.Misplaced]
//   - Why: [Policy.Explain]
//
// # Protecting machines
//
// To protect a machine absolutely, leave it out of the candidates. To make it
// go late, give it a high [machine.Snapshot.Cost]. [Policy.Misplaced] names a
// machine that is no candidate only if no other in its domain would do.
package selection
