// Which task kinds have a solver, and which cannot have one.
import apps from "./apps.mjs";
import forms from "./forms.mjs";
import widgets from "./widgets.mjs";

export const solvers = { ...forms, ...widgets, ...apps };

/** The kinds whose answer is not in the observation, or that the verbs cannot express without coordinates. */
export const impossible = {
};
