// Package e2e tests the built programs together, from outside, as their users
// meet them. It has only tests, and they need Linux.
//
// They run in network and process namespaces of their own, so runs can overlap
// and nothing outlives one. An ordinary user needs user namespaces for that.
package e2e
