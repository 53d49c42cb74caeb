// Package machine defines the [Snapshot], the plain description of a machine
// that every other package of this module reads.
//
// Fill one Snapshot for each of your machines, as the example shows. You decide what is
// outdated, and which of your conditions feed which [Status]. [ParseStatus] and [Worst]
// help with that. For Cluster API's objects, package anycapi does it for you.
//
// A snapshot alone answers three questions:
//   - [Snapshot.Grade]: how well does this control-plane machine work?
//   - [Snapshot.Available]: can this worker take load?
//   - [Snapshot.Summary]: what is notable about it, in words?
package machine
