// Tells jco's bundler which modules the host provides.
export default { external: [/^callward:/] };
