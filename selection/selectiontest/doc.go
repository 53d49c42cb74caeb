// Package selectiontest checks a selection policy, or a controller's own
// hand-written function, against named invariants.
//
//	func TestPick(t *testing.T) {
//		selectiontest.CheckVictim(t, pick)                               // what any selector must do
//		selectiontest.CheckVictim(t, pick, selectiontest.APIServerFirst) // and what this one promises
//	}
//
// A check stops at the first [Invariant] that breaks, shrinks the input, and
// prints it as a table. Inputs come from [pgregory.net/rapid]: -rapid.checks
// sets how many, and -rapid.seed repeats a run.
//
//   - Suites: [CheckPolicy], [CheckVictim], [CheckScaleDown], [CheckPlacement]
//   - Options: an [Invariant] to check, or [Vary] to add your own labels
//   - Generators, for properties of your own: [Snapshot], [Pool]
package selectiontest
