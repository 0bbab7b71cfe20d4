// The bundler gives these files as text.
declare module '*.css' {
    const text: string;
    export default text;
}

declare module '*.html' {
    const text: string;
    export default text;
}

/** The text of worker.ts. Browsers start no worker from another origin, where this module may be. */
declare module 'bundled-worker' {
    const text: string;
    export default text;
}
