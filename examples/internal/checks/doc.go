// Package checks holds tests of the repository as a whole: its manual and the shape of its API.
package checks
