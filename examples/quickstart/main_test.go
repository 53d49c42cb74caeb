package main

func Example() {
	main()
	// Output:
	// victim: cp-3 (APIServerUnhealthy)
	// cp-3 goes before cp-2: its API server is unhealthy.
	// cp-2 goes before cp-1: its failure domain holds more machines.
	// cp-1 is the only candidate left.
}
