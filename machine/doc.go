// Package machine defines the [Snapshot], the plain description of a machine
// that every other package of this module reads.
//
// A controller fills one Snapshot per machine from its own type, as the
// example shows. The caller decides what is outdated and which of its
// conditions feed which [Status]; [ParseStatus] and [Worst] do the
// translation.
//
// Three judgements follow from a snapshot alone:
//   - [Snapshot.Grade]: is this control-plane machine down, serving or sound?
//   - [Snapshot.Available]: can this worker take load?
//   - [Snapshot.Summary]: what is notable about it, in words?
package machine
