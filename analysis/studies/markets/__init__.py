"""Markets of agents: what sellers say and what prices do, sealed plans, and the activation probe's scores."""
