package selectiontest

// An Invariant names a property that a suite can check.
// Each suite lists those it knows.
type Invariant string

// Invariants of every suite.
const (
	// Deterministic: the answer is the same on every call, for any order of the lists.
	Deterministic Invariant = "Deterministic"
	// InputsUnchanged: no snapshot is changed and no list reordered.
	InputsUnchanged Invariant = "InputsUnchanged"
)

// Invariants of selection.
const (
	// NeverNil: there is a victim whenever there is a candidate.
	NeverNil Invariant = "NeverNil"
	// OnlyCandidates: only candidates are picked. A scale-down picks each at
	// most once, and none that is deleting.
	OnlyCandidates Invariant = "OnlyCandidates"
	// StrictOrder: of any two candidates exactly one goes first, no three form a
	// cycle, and the victim goes before every other.
	StrictOrder Invariant = "StrictOrder"
	// DeletingFirst: if a candidate is deleting, so is the victim.
	DeletingFirst Invariant = "DeletingFirst"
	// APIServerFirst: if a candidate has an unhealthy API server, the victim has
	// one too, or is deleting.
	APIServerFirst Invariant = "APIServerFirst"
	// FullestDomain: of candidates that differ only in domain and age, one
	// outside the declared domains goes first, else one in the fullest.
	FullestDomain Invariant = "FullestDomain"
	// OldestFirst: of candidates that differ only in age, the oldest goes first.
	OldestFirst Invariant = "OldestFirst"
	// NewestFirst: of candidates that differ only in age, the newest goes first.
	NewestFirst Invariant = "NewestFirst"
)

// Invariants of batches.
const (
	// ExactCount: a scale-down picks owned, less deleting, less replicas, or
	// every candidate that is not deleting if those are fewer.
	ExactCount Invariant = "ExactCount"
	// Resumable: if any subset of a scale-down is then seen as deleting or gone,
	// the next answer is the rest.
	Resumable Invariant = "Resumable"
	// Prefix: a batch of n is a prefix of the batch of n+1.
	Prefix Invariant = "Prefix"
	// Recount: a batch equals picking one victim, removing it, and picking again.
	Recount Invariant = "Recount"
)

// Invariants of placement.
const (
	// DeclaredDomain: the domain is a declared one, or blank if none is declared.
	DeclaredDomain Invariant = "DeclaredDomain"
	// EvenSpread: no declared domain has fewer up-to-date machines than the chosen
	// one, so that their skew, once at most one, stays so.
	EvenSpread Invariant = "EvenSpread"
	// FairTies: over 30,000 seeds, each of three empty domains is chosen a third
	// of the time, within two points.
	FairTies Invariant = "FairTies"
)
