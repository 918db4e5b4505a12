package core

// Diagrams returns each state machine as a Mermaid diagram, by its name.
func Diagrams() map[string]string {
	return map[string]string{
		"application": appMachine.Mermaid(), "attempt": attemptMachine.Mermaid(), "container": containerMachine.Mermaid(),
		"node": nodeMachine.Mermaid(),
	}
}
