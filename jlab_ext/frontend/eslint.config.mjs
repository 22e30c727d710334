import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

export default [
  ...typescript.configs.recommendedTypeChecked,
  hooks.configs.flat.recommended,
  { languageOptions: { parserOptions: { projectService: true } } },
];
